/*
 * Loads rule files, the built-in ones and then the user's, and answers lookups in them. The rules
 * are read-only once rules_finish() has returned.
 */
#pragma once

#include "base/host.h"
#include "rules/certainty.h"
#include "rules/detection.h"
#include "rules/grant.h"
#include "rules/home_rule.h"
#include "rules/lists.h"
#include "rules/neighbours.h"
#include "rules/program.h"
#include "rules/shape.h"
#include "rules/source.h"

#define RULES_VERSION 1
#define RULES_MAX_BYTES (8 << 20)     /* all of the user's files together */
#define RULES_MAX_COMPILED (64 << 20) /* their regular expressions, likewise */
#define RULES_MAX_TEXT 4096           /* one string */
#define RULES_MAX_HOMES 4096          /* entries of "homes" */

enum file_format {
    FORMAT_AUTO,
    FORMAT_TOKEN,
    FORMAT_TEXT,
    FORMAT_OPAQUE,
    FORMAT_DOTENV,
    FORMAT_INI,
    FORMAT_JSON,
    FORMAT_YAML,
    FORMAT_XML,
    FORMAT_NETRC,
    FORMAT_NPMRC,
    FORMAT_PGPASS,
    FORMAT_SHADOW,
    FORMAT_KUBECONFIG,
    FORMAT_KEY,
    FORMAT_TOML,
    FORMAT_HCL,
    FORMAT_SHELL,
    FORMAT_RCLONE,
    FORMAT_DIRECTIVES,
    FORMAT_CSV,
    FILE_FORMATS,
};

extern const char *const file_format_names[FILE_FORMATS];

struct credential_file {
    char *path;     /* a glob_path() pattern; a relative one is looked for under $HOME and . */
    char *variable; /* or: the variable that holds the path */
    struct strings except;
    enum file_format format;
    struct strings keys; /* glob_text() patterns for the names whose values are secrets */
};

/* In a list of places, stands for all those of a kind that lists none. */
#define USUAL_PLACES "usual"

/* One entry of the catalogue. */
struct credential_kind {
    char *kind;
    char *title;  /* with its article: "a GitHub token" */
    char *rotate; /* what to do once it has leaked */
    struct strings env;
    struct strings id_names; /* the variables or keys beside it that hold its public id */
    ARRAY(struct shape *) shapes;
    ARRAY(struct credential_file) files;
    struct hosts homes;
    size_t builtin_homes; /* how many of them, from the first, are built in and not the user's */
    struct certainties certain;
    /*
     * Hosts that the issuer runs for anyone, such as buckets: homes for its value, never for flow.
     */
    struct hosts tenants;
    struct strings home_env; /* patterns for the variables that name one more home */
    struct strings places;   /* where it authenticates: "header:NAME", "query:NAME", "body:NAME" */
    struct strings broad;    /* globs for the values that stand for a whole account */
    struct programs readers;
    bool signs;     /* it only signs requests, so its value is never sent */
    bool ambient;   /* applications load its files all the time */
    bool any_shape; /* its variables hold a secret whatever they look like */
    bool builtin;
};

/* A named set of destinations, such as "internal", "metadata" or "model-providers". */
struct host_group {
    char *name;
    struct hosts hosts;
};

/* Takes a sandbox's id from a cgroup's path. */
struct sandbox_pattern {
    char *type;
    struct shape *cgroup; /* the group named "id" is the id */
    bool output_is_exit;
};

/* Where some programs take a password, for redaction. With none of the three, they take none. */
struct password_options {
    struct strings programs; /* their files' names */
    struct strings options;  /* that a password follows */
    struct strings input;    /* options that make them read one from standard input */
    bool operands;           /* any operand may be one, and so may their input */
    bool apart;              /* a value is never joined to its option, so -keyout is not -k */
};

struct rules {
    ARRAY(struct credential_kind) credentials;
    ARRAY(struct home_rule) homes;
    ARRAY(struct grant) grants; /* their hosts are in allow too */
    ARRAY(struct credential_source) sources;
    ARRAY(struct rule) rules;
    ARRAY(struct exception) exceptions;
    ARRAY(struct host_group) groups;
    ARRAY(struct sandbox_pattern) sandboxes; /* the user's come first */
    ARRAY(struct password_options) password_options;
    struct neighbourhood neighbourhood;
    struct rule_list lists[LISTS];
    struct hosts allow;
    struct strings allow_text; /* the same, as written */
    ARRAY(struct container_allowlist) container_allowlists;
    struct hosts allow_anywhere;     /* the hosts of allow and of all those lists */
    struct programs shared_services; /* pass a mark on only if they are sent a secret's value */
    struct strings shared_sockets;   /* Unix sockets of such services */
    struct strings handoff_sockets;  /* Unix sockets that start work outside the watch */
    struct programs opaque_runtimes; /* run workloads that no sensor can see into */
    struct strings documents;        /* the JSON of each file that the user added */
    struct rules_index *index;
};

/* Text that has the shape of a kind's tokens. */
struct token {
    const struct credential_kind *kind;
    struct span value;
    struct span random;
    size_t prefix_len;
};

/* The built-in rules. Errors, here and below, are logged with file, place and cause. */
int rules_new(struct rules **out);
/* Adds a file, or every *.json in a directory in the order of their names. */
int rules_add_path(struct rules *rules, const char *path);
int rules_add_text(struct rules *rules, const char *name, const char *json, size_t len);
/*
 * Checks what spans files, such as a rule that names another. Call it after the last file and
 * before any lookup. After an error from any of these, the rules are fit only to be freed.
 */
int rules_finish(struct rules *rules);
void rules_free(struct rules **rules);

/* The text of the built-in rule file that --profile names, or NULL. */
const char *rules_profile(const char *name);
void rules_list_profiles(struct strings *names);

const struct credential_kind *rules_kind(const struct rules *rules, const char *kind);
/* Adds the kind's places to a list, or USUAL_PLACES if it names none. */
void kind_list_places(const struct credential_kind *kind, struct strings *places);
/* An unknown group is empty. */
const struct hosts *rules_group(const struct rules *rules, const char *name);
/* The name of the kind that --secret-env makes for a variable, to free. */
char *variable_kind_name(const char *variable);
/* Whether a name is among the built-in homes or tenants of any kind. */
bool rules_host_is_vendors(const struct rules *rules, const char *name);
/* The catalogue entry for a path, or NULL. Entries that name a variable are not considered. */
const struct credential_file *rules_file(const struct rules *rules, const char *path,
                                         const struct credential_kind **kind);
/* The first pattern that fits a cgroup's path, and the id that it yields (to free), or NULL. */
const struct sandbox_pattern *rules_sandbox(const struct rules *rules, const char *cgroup,
                                            char **id);
/* The kind that names a variable: in full, or else by the longest pattern. Or NULL. */
const struct credential_kind *rules_variable(const struct rules *rules, const char *name);
/* The same, as if the user had made no kind of their own. */
const struct credential_kind *rules_builtin_variable(const struct rules *rules, const char *name);
/*
 * The token that starts at an offset of text, or just after it if its shape has a \K. Of several
 * shapes, the longest prefix wins. A published example is no token.
 */
bool rules_token_at(const struct rules *rules, const char *text, size_t len, size_t at,
                    struct token *token);
/*
 * The next token that starts a word, at or after from. It is made for bulk text and binary data:
 * go on from token->value.end. What is only a stretch of a longer run of base64 is no token.
 */
bool rules_next_token(const struct rules *rules, const char *text, size_t len, size_t from,
                      struct token *token);
/* Whether this is the random part of a token that documentation or an emulator has made public. */
bool rules_is_example(const struct rules *rules, const char *random, size_t len);
bool credential_file_excepts(const struct credential_file *file, const char *path);
/* Whether it is an expected reader of any kind. An interpreter is one only for a named script. */
bool rules_expect_program(const struct rules *rules, const char *executable, const char *script,
                          enum program_location location);
