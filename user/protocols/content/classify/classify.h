/* Finds the parts of a text, with its escapes undone, that could be a secret in disguise. */
#pragma once

#include "base/array.h"
#include "protocols/content/digits.h"

enum suspicion {
    PART_PLAIN, /* it looks random and is explained, as a commit hash is */
    PART_DOUBTFUL,
    PART_SURE,
};

struct part {
    size_t start, end;
    size_t size; /* how many bytes it could hold */
    enum suspicion suspicion;
    enum encoding encoding; /* if it has one, it is still to be seen what it decodes to */
    bool unfinished;        /* it is short, and more text could change how it is judged */
};

/* In the text's order. They do not overlap. */
struct parts {
    struct part *items;
    size_t count;
    size_t capacity;
};

struct survey {
    struct span text;
    bool open; /* more text may follow */
    struct parts parts;
    size_t hashes_until; /* lines of hex before this position are a list of hashes */
    size_t examined; /* how many bytes were looked at one by one, as a measure of the work done */
};

/* A quick test for a long text that is random bytes from end to end, and so one blob. */
bool is_all_noise(struct span text);
/* Fills in survey->parts. */
void classify(struct survey *survey);
void survey_free(struct survey *survey);

/* Each of these appends the parts of its kind that lie between two positions. */
void find_tree_hashes(struct survey *survey, size_t start, size_t end);
void find_lists(struct survey *survey, size_t start, size_t end);
void find_tokens(struct survey *survey, size_t start, size_t end);
/* Copies the parts that the others found too, but for those that gibberish around them absorbs. */
void find_gibberish(struct survey *survey, const struct parts *found);

static inline void survey_add(struct survey *survey, struct part part)
{
    *array_push(&survey->parts) = part;
}
