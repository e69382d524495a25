/* Encodes facts as JSON objects, and decodes them. schema.c lists the members. */
#pragma once

#include "base/json_writer.h"
#include "facts/fact.h"

void fact_encode(struct json_writer *json, const char *key, const struct fact *fact);
/* Replaces the buffer's contents with the fact as a line of a trace, newline included. */
void fact_encode_line(struct buffer *line, const struct fact *fact);

/* Holds the last fact that was decoded, with its strings and lists. A zeroed one is ready. */
struct fact_decoder {
    struct fact fact;
    char *strings;
    char *lists;
    size_t capacity; /* the longest line that they have room for */
    /* After a failure: the column, from 1, and in cause the reason, which quotes no value. */
    size_t column;
    char cause[128];
};

/* A NUL must follow the len bytes of line. Returns 0 or -EBADMSG, and logs nothing. */
int fact_decode(struct fact_decoder *decoder, const char *line, size_t len);
void fact_decoder_free(struct fact_decoder *decoder);
