/*
 * Finds known values in bytes, plain or encoded, and keeps the sensor's pre-filter up to date.
 *
 * The pre-filter is a Bloom filter of grams, which are 8-byte pieces of each value in each of its
 * usual encodings (forms.c). Where the filter hits, decoder.c undoes encodings and compares the
 * result with the values themselves (store.c).
 */
#pragma once

#include "base/memory.h"
#include "value_filter.h"

/* This many consecutive characters of a value are a match. */
#define MATCH_LEN 16
/* A shorter value is matched only whole, and is not in the sensor's pre-filter. */
#define MATCH_SHORT_MIN 8
/* Of a longer value, only this much of the start is scanned for. */
#define MATCH_VALUE_MAX 8192

struct matcher;

struct value_match {
    void *owner;
    size_t start, end;    /* the bytes of the input that hold it */
    const char *encoding; /* as in struct sighting; lives as long as the matcher */
    bool is_short;        /* the value has fewer than MATCH_LEN characters */
};

/* A part of a value that is too short to be a match. */
struct value_piece {
    void *owner;
    size_t start, end; /* in the input */
    size_t position;   /* in the value */
    size_t value_len;
};

typedef void piece_handler(const struct value_piece *piece, void *context);
typedef void match_handler(const struct value_match *match, void *context);

enum match_mode {
    MATCH_BULK,     /* any amount of data: looks closely only where the pre-filter hits */
    MATCH_THOROUGH, /* short text: decodes all of it, so it finds more mixtures of encodings */
    MATCH_NAME,     /* a host name: thorough, across dots, and in any letter case */
};

/* The filter is borrowed and zeroed. */
struct matcher *matcher_new(struct value_filter *filter);
void matcher_free(struct matcher **matcher);

/*
 * Copies the value into guarded memory. The filter has it when this returns. Returns false if the
 * filter is crowded (past about 1,300 tokens), and took only the value's commonest forms. A value
 * of fewer than MATCH_SHORT_MIN characters is left out.
 */
bool matcher_add(struct matcher *matcher, const char *value, size_t len, void *owner);
void matcher_remove(struct matcher *matcher, void *owner);
/*
 * Reports each occurrence once, as far as it reaches, in the order of the input. Counts and
 * repeats (0123456789abcdef, aaaa) are no match. The handler may call the matcher.
 */
void matcher_find(struct matcher *matcher, const char *data, size_t len, enum match_mode mode,
                  match_handler *handler, void *context);
/* Reports the plain pieces of FILTER_GRAM characters or more. It is slow: keep the input short. */
void matcher_find_pieces(struct matcher *matcher, const char *data, size_t len,
                         piece_handler *handler, void *context);
