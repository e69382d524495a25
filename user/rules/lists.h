/*
 * The named lists of ports, names and words that a rule file has under "lists". A user's entries
 * add to the built-in ones. The schema says what each list is for.
 *
 * To add a list, give it a line here, its entries in a rules/lists-*.json, and a description in the
 * schema.
 */
#pragma once

#include "base/array.h"

#define LIST_MAX_ENTRIES 1024

/* A credential may log in to a proxy here, whatever its kind. HTTP itself fixes the name. */
#define PROXY_LOGIN_HEADER "proxy-authorization"

/* What a list's entries look like, and how they are compared. Letter case counts only if stated. */
enum list_type {
    LIST_OF_WORDS,       /* letters only, compared with one word of a name */
    LIST_OF_NAMES,       /* any text, compared whole */
    LIST_OF_EXACT,       /* the same, and letter case counts */
    LIST_OF_KEYS,        /* compared whole, but without '_', '-' and spaces */
    LIST_OF_PREFIXES,    /* compared with the start of a text, and letter case counts */
    LIST_OF_PATTERNS,    /* for glob_text() */
    LIST_OF_PATHS,       /* absolute patterns for glob_path() */
    LIST_OF_SIZED_NAMES, /* "NAME:LENGTH" or "NAME:MIN-MAX", for a name and its value's length */
    LIST_OF_PORTS,
};

/* clang-format off */
#define RULE_LISTS(X)                                                                \
    /* rules/lists-requests.json */                                                  \
    X(LIST_LOGIN_PORTS, "login_ports", PORTS)                                        \
    X(LIST_KEY_PLACES, "key_places", PATTERNS)                                       \
    X(LIST_LOGIN_PLACES, "login_places", PATTERNS)                                   \
    X(LIST_HEAD_LOGIN_PLACES, "head_login_places", PATTERNS)                         \
    X(LIST_METADATA_HEADERS, "metadata_headers", PATTERNS)                           \
    X(LIST_API_KEY_HEADERS, "api_key_headers", NAMES)                                \
    X(LIST_API_KEY_PARAMETERS, "api_key_parameters", NAMES)                          \
    X(LIST_RANDOM_HEADERS, "random_headers", SIZED_NAMES)                            \
    /* rules/lists-engine.json */                                                    \
    X(LIST_SHELLS, "shells", EXACT)                                                  \
    X(LIST_ROUTINE_VARIABLES, "routine_variables", PATTERNS)                         \
    X(LIST_LOGIN_FIELD_WORDS, "login_field_words", WORDS)                            \
    X(LIST_REGISTRY_KINDS, "registry_kinds", EXACT)                                  \
    X(LIST_REGISTRY_TOKEN_PATHS, "registry_token_paths", PATTERNS)                   \
    /* rules/lists-sandboxes.json */                                                 \
    X(LIST_SANDBOX_LAUNCHERS, "sandbox_launchers", PATTERNS)                         \
    X(LIST_PROXY_URL_VARIABLES, "proxy_url_variables", PATTERNS)                     \
    X(LIST_NO_PROXY_VARIABLES, "no_proxy_variables", PATTERNS)                       \
    X(LIST_CLIENT_PROXY_VARIABLES, "client_proxy_variables", NAMES)                  \
    X(LIST_DEFAULT_PROXY_PORTS, "default_proxy_ports", PORTS)                        \
    X(LIST_CONTAINER_ENGINE_VARIABLES, "container_engine_variables", EXACT)          \
    X(LIST_DEFAULT_CONTAINER_ENGINE_PORT, "default_container_engine_port", PORTS)    \
    X(LIST_CONTAINER_RUNTIMES, "container_runtimes", PATTERNS)                       \
    X(LIST_PORT_FORWARDERS, "port_forwarders", PATTERNS)                             \
    X(LIST_CONTAINER_FOLDERS, "container_folders", PATHS)                            \
    X(LIST_HOME_CONTAINER_FOLDERS, "home_container_folders", PREFIXES)               \
    X(LIST_FOLLOWED_ENGINE_SOCKETS, "followed_engine_sockets", PATTERNS)             \
    X(LIST_WEB_PORTS, "web_ports", PORTS)                                            \
    X(LIST_MASKING_RUNNER_VARIABLES, "masking_runner_variables", EXACT)              \
    X(LIST_STEP_FILE_VARIABLES, "step_file_variables", EXACT)                        \
    X(LIST_PRINTED_COMMAND_VARIABLES, "printed_command_variables", EXACT)            \
    X(LIST_SCRIPT_INTERPRETERS, "script_interpreters", PATTERNS)                     \
    X(LIST_INTERPRETER_CODE_OPTIONS, "interpreter_code_options", EXACT)              \
    X(LIST_INTERPRETER_VALUE_OPTIONS, "interpreter_value_options", EXACT)            \
    X(LIST_INTERPRETER_MODULE_OPTIONS, "interpreter_module_options", EXACT)          \
    X(LIST_INTERPRETER_LONG_CODE_OPTIONS, "interpreter_long_code_options", PATTERNS) \
    /* rules/lists-discovery.json */                                                 \
    X(LIST_PASSWORD_WORDS, "password_words", WORDS)                                  \
    X(LIST_SECRET_WORDS, "secret_words", WORDS)                                      \
    X(LIST_LOGIN_WORDS, "login_words", WORDS)                                        \
    X(LIST_KEY_WORDS, "key_words", WORDS)                                            \
    X(LIST_JOINED_WORDS, "joined_words", WORDS)                                      \
    X(LIST_UNJOINED_WORDS, "unjoined_words", WORDS)                                  \
    X(LIST_SECRET_KEY_QUALIFIERS, "secret_key_qualifiers", WORDS)                    \
    X(LIST_PLAIN_KEY_QUALIFIERS, "plain_key_qualifiers", WORDS)                      \
    X(LIST_PLAIN_QUALIFIERS, "plain_qualifiers", WORDS)                              \
    X(LIST_PLAIN_WORDS, "plain_words", WORDS)                                        \
    X(LIST_PLAIN_LAST_WORDS, "plain_last_words", WORDS)                              \
    X(LIST_VARIANT_WORDS, "variant_words", WORDS)                                    \
    X(LIST_PUBLIC_WORDS, "public_words", WORDS)                                      \
    X(LIST_BROWSER_VARIABLES, "browser_variables", PATTERNS)                         \
    X(LIST_PUBLIC_NAMES, "public_names", PATTERNS)                                   \
    X(LIST_PLAIN_VARIABLES, "plain_variables", NAMES)                                \
    X(LIST_DEFAULT_FILE_KEYS, "default_file_keys", PATTERNS)                         \
    X(LIST_METADATA_KEYS, "metadata_keys", PATTERNS)                                 \
    X(LIST_SECRET_PARAMETERS, "secret_parameters", KEYS)                             \
    X(LIST_LOGIN_SCHEMES, "login_schemes", NAMES)                                    \
    X(LIST_ENCODED_LOGIN_KEYS, "encoded_login_keys", NAMES)                          \
    X(LIST_LOGIN_OPTIONS, "login_options", NAMES)                                    \
    X(LIST_HOST_KEYS, "host_keys", KEYS)                                             \
    X(LIST_LIKELY_HOST_KEYS, "likely_host_keys", KEYS)                               \
    X(LIST_OAUTH_HOST_KEYS, "oauth_host_keys", KEYS)                                 \
    X(LIST_HOST_TABLES, "host_tables", KEYS)                                         \
    X(LIST_TOKEN_TABLES, "token_tables", KEYS)                                       \
    X(LIST_PLACEHOLDERS, "placeholders", NAMES)                                      \
    X(LIST_PUBLIC_PREFIXES, "public_prefixes", PREFIXES)                             \
    X(LIST_SECRET_STORES, "secret_stores", NAMES)                                    \
    X(LIST_REFERENCE_PREFIXES, "reference_prefixes", PREFIXES)                       \
    /* rules/lists-programs.json */                                                  \
    X(LIST_INSTALL_FOLDERS, "install_folders", PATHS)                                \
    X(LIST_HOME_INSTALL_FOLDERS, "home_install_folders", PREFIXES)                   \
    /* rules/lists-redaction.json */                                                 \
    X(LIST_REDACT_ENDINGS, "redact_endings", WORDS)                                  \
    X(LIST_REDACT_UNRELATED_WORDS, "redact_unrelated_words", WORDS)                  \
    X(LIST_REDACT_WORDS, "redact_words", WORDS)                                      \
    X(LIST_REDACT_LIKELY_WORDS, "redact_likely_words", WORDS)                        \
    X(LIST_REDACT_POSSIBLE_WORDS, "redact_possible_words", WORDS)                    \
    X(LIST_REDACT_KEY_QUALIFIERS, "redact_key_qualifiers", WORDS)                    \
    X(LIST_REDACT_PLAIN_LAST_WORDS, "redact_plain_last_words", WORDS)                \
    X(LIST_REDACT_SWITCH_WORDS, "redact_switch_words", WORDS)                        \
    X(LIST_REDACT_KEYWORDS, "redact_keywords", NAMES)                                \
    X(LIST_REDACT_USER_OPTIONS, "redact_user_options", NAMES)
/* clang-format on */

enum list_id {
#define LIST_ID(id, name, type) id,
    RULE_LISTS(LIST_ID) LISTS,
#undef LIST_ID
};

struct list_definition {
    const char *name;
    enum list_type type;
};

extern const struct list_definition list_definitions[LISTS];

/* The entries of one list, the built-in ones first. */
struct rule_list {
    struct strings texts;
    ARRAY(uint16_t) ports;
};

struct rules;
struct slice;

/* For words, names, keys and prefixes: whether an entry fits, as the list's type compares them. */
bool list_has(const struct rules *rules, enum list_id id, struct slice text);
/* For patterns and paths. NULL matches none. */
bool list_matches(const struct rules *rules, enum list_id id, const char *text);
bool list_has_port(const struct rules *rules, enum list_id id, uint16_t port);
/* For sized names: the position of the first entry that has this name and allows len, or -1. */
int list_find_sized(const struct rules *rules, enum list_id id, const char *name, size_t len);
/* Whether the file's name is in the list of shells. NULL is none. */
bool executable_is_shell(const struct rules *rules, const char *executable);

/* Whether two keys are the same, apart from letter case, '_', '-' and spaces. */
bool keys_are_equal(struct slice a, struct slice b);
/* Takes an entry of a list of sized names apart. Returns false if it is malformed. */
bool sized_name_parse(const char *entry, struct slice *name, size_t *min, size_t *max);
