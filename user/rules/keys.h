/* The parts of a rule file, and the keys that each takes. rules/schema lists the same keys. */
#pragma once

#include "rules/parser.h"

extern const struct key document_keys[];
extern const struct key credential_keys[];
extern const struct key file_keys[];
extern const struct key certainty_keys[];
extern const struct key home_keys[];
extern const struct key grant_keys[];
extern const struct key grant_limit_keys[];
extern const struct key source_keys[];
extern const struct key secret_place_keys[];
extern const struct key github_app_keys[];
extern const struct key aws_sts_keys[];
extern const struct key oauth_keys[];
extern const struct key neighbour_keys[];
extern const struct key config_file_keys[];
extern const struct key program_keys[];
extern const struct key sandbox_keys[];
extern const struct key password_option_keys[];
extern const struct key rule_keys[];
extern const struct key sequence_keys[];
extern const struct key count_keys[];

/* Reads parser->root into parser->rules. */
int read_document(struct parser *parser);

/* Each adds to parser->rules, and ignores its target. */
value_reader read_credentials;
value_reader read_home_rules;
value_reader read_grants;
value_reader read_sources;
value_reader read_neighbours;
value_reader read_config_files;
value_reader read_folders;
value_reader read_lists;
value_reader read_rules;
value_reader read_exceptions;
value_reader read_container_allowlist;

value_reader read_certainties; /* struct certainties */
value_reader read_comment;     /* keeps nothing */
value_reader read_origin;      /* replaces a char * */
value_reader read_places;      /* adds to a struct strings */
value_reader read_match;       /* struct match */
value_reader read_field_set;   /* a uint64_t with a bit per field */
/* Every rule, group and kind that this file names must exist by now. */
int check_references(const struct parser *parser);
