/* Undoes the encodings of a text, layer by layer, and looks for plain values under each layer. */
#pragma once

#include "secrets/match/store.h"

#define DECODER_INPUT_MAX 16384
#define ENCODING_SIZE 48

struct raw_match {
    void *owner;
    size_t start, end;
    size_t characters; /* of the value */
    bool is_short;     /* the value has fewer than MATCH_LEN characters */
    unsigned layers;
    char encoding[ENCODING_SIZE];
};

typedef ARRAY(struct raw_match) raw_matches;

struct decoder;

struct decoder *decoder_new(struct value_store *store);
void decoder_free(struct decoder **decoder);

/* Searches data[start, end). One occurrence may be found several times, by different ways. */
void decoder_search(struct decoder *decoder, const char *data, size_t start, size_t end,
                    bool is_name, raw_matches *matches);
