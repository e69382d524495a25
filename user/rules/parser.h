/*
 * Reads a rule file's JSON into structs. Each kind of object is a table of keys, and each key
 * names the function that reads its value into a member. Errors are logged where they are found.
 */
#pragma once

#include "base/json.h"
#include "rules/rules.h"

enum reference_type {
    REFERENCE_RULE,
    REFERENCE_GROUP,
    REFERENCE_KIND,
    REFERENCE_NEW_KIND, /* some file must say how to find it */
    REFERENCE_EXAMPLE,  /* it must not start as any file's shapes do */
};

/* A name that can be checked only once every file has been read. */
struct reference {
    enum reference_type type;
    const cJSON *node;
};

/*
 * The state of reading one file. It is kept until rules_finish(), whose errors may have to point
 * into the file.
 */
struct parser {
    struct rules *rules;
    char *name;
    char *text;
    size_t len;
    bool builtin;
    cJSON *root;
    ARRAY(struct reference) references;
};

typedef int value_reader(struct parser *parser, const cJSON *node, void *target);

/* A table ends with a key that has no name. */
struct key {
    const char *name;
    value_reader *read; /* NULL if the caller reads it */
    size_t offset;
    bool required;
};

/* Logs "FILE:LINE:COLUMN: PATH: CAUSE" and returns -EINVAL. */
int parser_error(const struct parser *parser, const cJSON *node, const char *format, ...)
    _printf_(3, 4);
/* Refuses a word, and names the nearest of the choices. what is "key", "severity" and the like. */
int parser_unknown(const struct parser *parser, const cJSON *node, const char *what,
                   const char *word, const struct strings *choices);
int parser_expected(const struct parser *parser, const cJSON *node, const char *what);

int read_object(struct parser *parser, const cJSON *node, const struct key *keys, void *target);
/* Reads each item of a list. A lone item stands for a list of one. */
int read_each(struct parser *parser, const cJSON *node, value_reader *read, void *target);
/* Returns the index of the node's text among the words, or an error. */
int read_choice(struct parser *parser, const cJSON *node, const char *what,
                const char *const *words, size_t count);

int read_whole_number(struct parser *parser, const cJSON *node, uint64_t min, uint64_t max,
                      uint64_t *out);

value_reader read_text;     /* replaces a char * */
value_reader read_name;     /* the same, for a kind, an id or a group */
value_reader read_bool;     /* bool */
value_reader read_strings;  /* adds to a struct strings */
value_reader read_host;     /* adds one to a struct hosts */
value_reader read_hosts;    /* adds to a struct hosts */
value_reader read_programs; /* adds to a struct programs */

/* group is as for shape_new(). */
int read_shape(struct parser *parser, const cJSON *node, const char *group, struct shape **out);
