/* Feeds an HTTP stream, and writes down what its handler is told. */
#pragma once

#include "base/buffer.h"
#include "protocols/http.h"

/*
 * The text has "[METHOD path host proxy_for]" for a request and "<place:name>data" for a part.
 * Context is left out, and a part that continues the one before has no label of its own.
 */
struct transcript {
    struct http_stream *stream;
    struct buffer text;
    struct buffer sent; /* the whole stream, whether it was fed or not */
    enum place place;
    bool has_unread;
    struct content_budget budget;
};

void transcript_free(struct transcript *transcript);
/* Feeds sent[start, end), after the context that a sensor would add. */
void transcript_feed(struct transcript *transcript, size_t start, size_t end, uint32_t frame_at);
/* Appends to the stream, and feeds that. */
void transcript_send(struct transcript *transcript, const char *text);
/* Feeds the whole stream in pieces of random length. */
void transcript_feed_pieces(struct transcript *transcript, uint64_t seed);
void transcript_flush(struct transcript *transcript);
void expect_in(const struct transcript *transcript, const char *wanted);

#define TRANSCRIPT(name) _cleanup_(transcript_free) struct transcript name = {0}
