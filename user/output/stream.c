#include "output/stream.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "system/outfile.h"

#define QUEUE_SIZE ((size_t)4 << 20)
/* Too short to notice, and long enough to spare a flood of --events a wake-up for each. */
#define LINGER MILLISECOND

int stream_open(struct stream *stream, const char *name, const struct backlog_sink *sink,
                bool lossless)
{
    *stream = (struct stream){.name = name};
    return backlog_new(&stream->backlog, sink,
                       &(struct backlog_options){QUEUE_SIZE, LINGER, lossless});
}

static int open_file(struct stream *stream, const char *name, struct outfile *file, bool lossless)
{
    struct backlog_sink sink = outfile_sink(file);
    int err = stream_open(stream, name, &sink, lossless);
    if (err)
        return err;
    stream->file = file;
    stream->terminal = outfile_is_terminal(file);
    return 0;
}

int stream_open_path(struct stream *stream, const char *name, const char *path, int flags,
                     bool lossless)
{
    struct outfile *file;
    int err = outfile_open(&file, path, flags, 0644);
    return err ? log_errno(err, "cannot write to %s", path)
               : open_file(stream, name, file, lossless);
}

int stream_open_fd(struct stream *stream, const char *name, int fd, bool lossless)
{
    struct outfile *file;
    int err = outfile_share(&file, fd);
    return err ? log_errno(err, "cannot open the %s output", name)
               : open_file(stream, name, file, lossless);
}

int stream_reopen(struct stream *stream)
{
    int err = stream->file ? outfile_reopen(stream->file) : 0;
    return err ? log_errno(err, "cannot reopen the %s output, so the old file stays in use",
                           stream->name)
               : 0;
}

void stream_add(struct stream *stream, const struct buffer *record, enum priority priority)
{
    if (stream->backlog)
        backlog_add(stream->backlog, record->data, record->len, priority);
}

void stream_hold(struct stream *stream, bool held)
{
    if (stream->terminal)
        backlog_hold(stream->backlog, held);
}

uint64_t stream_waiting(const struct stream *stream)
{
    return stream->backlog ? backlog_state(stream->backlog).waiting : 0;
}

static const char *trouble(const struct backlog_state *state)
{
    return state->error ? strerror(-state->error) : "its reader is not keeping up";
}

void stream_report_losses(struct stream *stream, drop_handler *handler, void *context)
{
    if (!stream->backlog)
        return;
    struct backlog_state state = backlog_state(stream->backlog);
    uint64_t count = state.lost - stream->reported;
    if (!count)
        return;

    /* Once only: the warning may itself be a record that is lost. */
    if (!stream->warned)
        log_warning("the %s output is losing records: %s", stream->name, trouble(&state));
    stream->warned = true;
    stream->reported = state.lost;
    _cleanup_free_ char *cause = xformat("%s_dropped", stream->name);
    handler(cause, count, context);
}

int stream_finish(struct stream *stream, uint64_t deadline)
{
    if (!stream->backlog)
        return 0;
    stream->file = NULL;
    backlog_finish(stream->backlog, deadline);

    struct backlog_state state = backlog_state(stream->backlog);
    uint64_t count = state.lost - stream->reported + state.waiting;
    if (!count)
        return 0;
    return log_error(state.error ?: ETIMEDOUT, "the %s output lost %" PRIu64 " record%s: %s",
                     stream->name, count, count == 1 ? "" : "s", trouble(&state));
}

void stream_free(struct stream *stream)
{
    backlog_free(&stream->backlog);
    *stream = (struct stream){0};
}
