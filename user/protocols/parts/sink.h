/*
 * The sink through which all the parsers of one connection emit parts to the struct http_handler.
 */
#pragma once

#include "base/slice.h"
#include "protocols/http.h"

/* A header, parameter or field with a longer name is emitted without its name. */
#define PART_NAME_SIZE 128

struct stream_payload;

struct part_sink {
    const struct http_handler *handler;
    struct stream_payload *active; /* a list of the payloads that got bytes in this feed */
    struct slice after_gap;        /* the input's context, if it follows a gap */
    const char *fresh;             /* in a head that is emitted again: where the new bytes start */
};

/* Where in a request some bytes stood. */
struct part_label {
    enum place place;
    const char *name;
    const char *wrapping; /* what was undone to get these bytes, such as "base64"; or NULL */
};

void sink_emit(struct part_sink *sink, struct part_label label, struct slice bytes, size_t context);
/* Emits a short piece that is whole. Returns false if it is empty, or was emitted before. */
bool sink_emit_new(struct part_sink *sink, struct part_label label, struct slice piece);
/* Shows a short text to a content reader, which finds its blobs and unpacks it. */
void sink_inspect(struct part_sink *sink, struct part_label label, struct slice text);
/* sink_emit_new(), and then sink_inspect() if the text was new. */
void sink_emit_and_inspect(struct part_sink *sink, struct part_label label, struct slice text);
void sink_unread(struct part_sink *sink, const char *cause);

/*
 * Passes what a content reader reports to the sink, under a label. It must live while the reader is
 * being called.
 */
struct content_sink {
    struct part_sink *sink;
    struct part_label label;
};

struct content_handler content_sink_handler(struct content_sink *target);
