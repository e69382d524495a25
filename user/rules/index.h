/* The indexes that make lookups in the rules quick. Only the files of rules/ include this. */
#pragma once

#include "base/table.h"
#include "rules/rules.h"

/* A published token is known by this much of its random part. */
#define EXAMPLE_LEN 8

struct parser;

/*
 * These two copy the first or last byte of their pattern. That rules out most entries without
 * following a pointer.
 */
struct variable_pattern {
    const char *pattern;
    const struct credential_kind *kind;
    size_t len;
    char first, last; /* in upper case; 0 for a wildcard */
};

struct file_entry {
    const struct credential_file *file;
    const struct credential_kind *kind;
    char last; /* 0 for a wildcard */
};

struct rules_index {
    /* From a name to its position in the rules' array. They are kept up while files are added. */
    struct table *kinds;
    struct table *rules;
    struct table *groups;
    struct table *examples; /* the set of their first EXAMPLE_LEN bytes */
    size_t user_sandboxes;
    size_t bytes;
    size_t compiled; /* the bytes of the user's regular expressions */
    size_t copied_homes;
    ARRAY(struct parser *) parsers;

    /* From index_build(). What should win comes first. */
    struct table *user_variables; /* from a whole name, in upper case, to its kind */
    struct table *builtin_variables;
    ARRAY(struct variable_pattern) variable_patterns;
    ARRAY(struct file_entry) files;
    struct token_index *tokens;
};

struct rules_index *index_new(void);
void index_free(struct rules_index **index);
/* The position that a name has in one of the tables. A new name gets next. */
size_t index_place(struct table *table, const char *name, size_t next);
/* Call again whenever the catalogue has changed. */
void index_build(struct rules *rules);
