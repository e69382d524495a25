/*
 * An output format turns records into text for one stream.
 *
 * To add a format, write one C file that defines NAME_output, and add X(NAME) to OUTPUT_FORMATS.
 * json.c is the shortest example. The queue, the count of dropped records and the metrics come with
 * the stream. The option that turns the format on is a field of struct output_options.
 */
#pragma once

#include "output/record.h"
#include "output/stream.h"

/*
 * The formats finish in this order. The terminal is last, since it shows the errors of the others.
 */
#define OUTPUT_FORMATS(X) \
    X(json)               \
    X(markdown)           \
    X(syslog)             \
    X(terminal)

/* Only open() and write() are required. */
struct output_format {
    /*
     * Opens the stream if the options ask for this format, and otherwise leaves it closed. Errors
     * are logged. It may set *state, which the other functions then get.
     */
    int (*open)(struct stream *stream, void **state, const struct output_options *options);
    /* Appends the text for a record, or nothing to skip it. Not called if the stream is closed. */
    void (*write)(void *state, const struct record *record, struct buffer *out);

    /* For a format with a second queue behind its stream: how many records wait there. */
    uint64_t (*waiting)(const void *state);
    /* Gives that queue until the deadline to empty. Logs and fails if records are lost. */
    int (*finish)(void *state, uint64_t deadline);
    void (*free)(void *state);

    bool reopens;     /* its file is opened again after a rotation */
    bool best_effort; /* records that it loses do not make credtrace fail, except in a replay */
};

#define DECLARE_FORMAT(name) extern const struct output_format name##_output;
OUTPUT_FORMATS(DECLARE_FORMAT)
#undef DECLARE_FORMAT
