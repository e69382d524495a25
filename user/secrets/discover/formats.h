/*
 * The parsers of credential files. Each reads its format into a cJSON tree of strings, so that one
 * walk, tree_search(), finds the secrets of every format. A parser adds what it could read to root,
 * and returns the flaw that stopped it. Its input's lines end with '\n'.
 *
 * To add a format, write a format_*.c, and name it in enum file_format, in file_format_names[], in
 * the schema and in the table of document.c.
 */
#pragma once

#include "secrets/discover/search.h"

typedef struct flaw format_parser(struct slice text, cJSON *root);

/*
 * document.c: records a flaw, unless one is recorded already. at points into the text that begins
 * at start.
 */
void flaw_note(struct flaw *flaw, const char *start, const char *at, const char *cause);
/* Undoes what editors differ in: byte order marks and line endings. Of UTF-16, ASCII is kept. */
void normalize_text(struct slice text, struct buffer *out);
bool looks_like_yaml(struct slice text);
bool has_parser(enum file_format format);
/* Parses the text, and searches what could be read. */
struct flaw search_parsed(const struct search *search, enum file_format format, struct slice text,
                          const struct strings *keys);

format_parser parse_dotenv;
format_parser parse_ini; /* also Java properties and Git's configuration */
format_parser parse_npmrc;
format_parser parse_netrc;
format_parser parse_pgpass;
format_parser parse_shadow;
format_parser parse_csv;
format_parser parse_shell;
format_parser parse_directives;
format_parser parse_fields; /* a connection string, which must not be empty */
format_parser parse_toml;
format_parser parse_hcl;
format_parser parse_json; /* also with comments and trailing commas */
format_parser parse_yaml;
format_parser parse_kubeconfig;
format_parser parse_xml;

/* tree.c: these build the tree. A key may repeat within an object. */
cJSON *tree_add_text(cJSON *parent, struct slice key, struct slice value);
/* Adds the value that another program would read from the same member, such as without escapes. */
void tree_add_alternative(cJSON *member, struct slice value);
cJSON *tree_add_object(cJSON *parent, struct slice key);
/* Makes a host or URL a home of the secrets in an object. Either may be NULL. */
void tree_add_host(cJSON *object, const char *host);
/* Text without a key, such as a comment. It is searched by shape alone. */
void tree_add_unkeyed(cJSON *parent, struct slice text);
/* Whether names count in this format as they do in the environment. */
bool holds_variables(enum file_format format);
/* keys are the patterns for the names whose values are secrets. */
void tree_search(const struct search *search, const cJSON *root, const struct strings *keys,
                 enum file_format format);

/*
 * nearby_hosts.c: makes the hosts that an object names the homes of its secrets. Returns the
 * object's OAuth token endpoint, if it names one.
 */
const char *add_homes_beside(struct search *search, const cJSON *object);
void add_homes_of_member(struct search *search, const cJSON *parent, const cJSON *member,
                         const char *login_host);
bool lists_tokens_by_host(const struct rules *rules, const cJSON *object);
