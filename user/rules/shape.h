/* Regular expressions (PCRE2) from rule files, with a bound on the work that a match may take. */
#pragma once

#include "rules/anchor.h"

#define SHAPE_MAX_LEN 1024
#define SHAPE_MAX_STEPS 20000
/* A match sees no more text than this. */
#define SHAPE_MAX_TEXT 32768

struct shape;

struct span {
    size_t start, end;
};

struct shape_match {
    struct span whole;
    struct span group; /* the whole match, unless the group took part */
};

/* group is the constant name of the group to report. The pattern is compiled when first used. */
struct shape *shape_new(const char *pattern, const char *group);
void shape_free(struct shape **shape);

/* Compiles it now. Returns NULL, or what is wrong with it, to free. */
char *shape_check(struct shape *shape);
/* The bytes that it takes, if it has been compiled. */
size_t shape_size(const struct shape *shape);
bool shape_has_group(struct shape *shape);
const struct anchor *shape_anchor(const struct shape *shape);

bool shape_match_at(struct shape *shape, const char *text, size_t len, size_t at,
                    struct shape_match *match);
bool shape_match_whole(struct shape *shape, const char *text, size_t len);
bool shape_search(struct shape *shape, const char *text, struct shape_match *match);
