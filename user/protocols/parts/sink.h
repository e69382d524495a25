/* The way out to the handler, which all the readers of one connection share. */
#pragma once

#include "base/slice.h"
#include "protocols/http.h"

/* A longer name of a header, parameter or field is not given as a part's name. */
#define PART_NAME_SIZE 128

struct stream_payload;

struct part_sink {
    const struct http_handler *handler;
    struct stream_payload *active; /* a list of those that got bytes in this feed */
    struct slice after_gap;        /* the input's context, if it follows a gap */
    const char *fresh; /* within a head that is handed over again: what is new starts here */
};

/* Where some bytes stood. */
struct part_label {
    enum place place;
    const char *name;
    const char *wrapping;
};

void sink_emit(struct part_sink *sink, struct part_label label, struct slice bytes, size_t context);
/* Hands over a short piece that is whole. Returns false if it is empty or was handed over before.
 */
bool sink_emit_new(struct part_sink *sink, struct part_label label, struct slice piece);
/* Shows a short text to a content reader, which finds its blobs and unpacks it. */
void sink_inspect(struct part_sink *sink, struct part_label label, struct slice text);
/* Both of these. */
void sink_emit_and_inspect(struct part_sink *sink, struct part_label label, struct slice text);
void sink_unread(struct part_sink *sink, const char *cause);

/* What passes a content reader's findings on. It must last while the reader is called. */
struct content_sink {
    struct part_sink *sink;
    struct part_label label;
};

struct content_handler content_sink_handler(struct content_sink *target);
