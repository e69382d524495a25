/*
 * Signs an aws-chunked body again. Each chunk's signature precedes its data and depends on the
 * signature before, so one chunk is held at a time. The body's length does not change.
 */
#pragma once

#include "broker/auth/sigv4.h"

/* The SDKs send chunks of 1 MiB at most. */
#define SIGNED_CHUNK_MAX ((size_t)8 << 20)

struct signed_chunks {
    struct buffer held;    /* a chunk from its first line on, or a line of the trailer */
    size_t line_len;       /* of that first line, once it is whole */
    size_t data_len;       /* that the line states */
    bool in_trailer;       /* the last chunk has passed */
    struct buffer trailer; /* its lines so far, as they are signed */
};

/* Appends to out what can be sent. Returns -EBADMSG, or -EFBIG for a chunk that is too large. */
int signed_chunks_feed(struct signed_chunks *chunks, struct sigv4 *signature, struct slice bytes,
                       struct buffer *out);
/* Whether the body may end here. */
bool signed_chunks_are_complete(const struct signed_chunks *chunks);
void signed_chunks_free(struct signed_chunks *chunks);
