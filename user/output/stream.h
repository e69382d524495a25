/* A stream is one output's queue of records, with the name under which its losses are reported. */
#pragma once

#include "base/backlog.h"
#include "base/buffer.h"
#include "facts/trace.h"

/*
 * A zeroed stream is closed. On a closed stream, every function but those that open it does
 * nothing.
 */
struct stream {
    const char *name; /* "json" */
    struct backlog *backlog;
    struct outfile *file; /* the backlog's, if it writes to one; gone once it has finished */
    bool terminal;
    uint64_t reported;
    bool warned;
};

/* Errors, here and below, are logged. */
int stream_open(struct stream *stream, const char *name, const struct backlog_sink *sink,
                bool lossless);
/* flags as for outfile_open(). */
int stream_open_path(struct stream *stream, const char *name, const char *path, int flags,
                     bool lossless);
int stream_open_fd(struct stream *stream, const char *name, int fd, bool lossless);
int stream_reopen(struct stream *stream);

void stream_add(struct stream *stream, const struct buffer *record, enum priority priority);
/* While a stream to a terminal is held, its records wait. Other streams are never held. */
void stream_hold(struct stream *stream, bool held);
uint64_t stream_waiting(const struct stream *stream);
/* The cause is NAME_dropped. */
void stream_report_losses(struct stream *stream, drop_handler *handler, void *context);
/* Fails if records are lost that stream_report_losses() has not told of. */
int stream_finish(struct stream *stream, uint64_t deadline);
void stream_free(struct stream *stream);
