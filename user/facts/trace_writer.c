#include "facts/trace.h"

#include <fcntl.h>
#include <inttypes.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/log.h"
#include "facts/codec.h"
#include "system/outfile.h"

#define QUEUE_SIZE ((size_t)8 << 20)
#define GROUP_SIZE ((size_t)256 << 10)
#define LINGER (50 * MILLISECOND)
#define WITH_GZIP_WRAPPER (16 + MAX_WBITS)
#define MEMORY_LEVEL 8

/* The thread's side. */
struct compressor {
    struct outfile *file;
    z_stream stream;
    int error; /* a stream with a hole cannot be read past it, so the first one is final */
};

struct trace_writer {
    char *path;
    struct backlog *backlog;
    struct buffer line;
    uint64_t too_long, reported;
    bool finished, warned;
};

static int compress_to_file(struct compressor *compressor, const char *data, size_t len, int flush)
{
    z_stream *stream = &compressor->stream;
    unsigned char out[64 << 10];
    stream->next_in = (const unsigned char *)data;
    stream->avail_in = len;

    for (bool more = true; more && !compressor->error; more = !stream->avail_out) {
        stream->next_out = out;
        stream->avail_out = sizeof(out);
        deflate(stream, flush);
        compressor->error =
            outfile_write(compressor->file, (const char *)out, sizeof(out) - stream->avail_out);
    }
    return compressor->error;
}

/* Flushed each time, so that a crash leaves every record so far readable. */
static int compressor_write(void *compressor, const char *records, size_t len)
{
    return compress_to_file(compressor, records, len, Z_SYNC_FLUSH);
}

static int compressor_close(void *context)
{
    struct compressor *compressor = context;
    int err = compress_to_file(compressor, NULL, 0, Z_FINISH);
    deflateEnd(&compressor->stream);
    outfile_free(&compressor->file);
    free(compressor);
    return err;
}

static int start_compressor(struct backlog **out, const char *path, bool lossless)
{
    _cleanup_(outfile_free) struct outfile *file = NULL;
    int err = outfile_open(&file, path, O_TRUNC, 0600);
    if (err)
        return log_errno(err, "cannot create trace %s", path);

    /* The fastest level also stays far below TRACE_RATIO_MAX, whatever watched code repeats. */
    _cleanup_free_ struct compressor *compressor = xalloc(sizeof(*compressor));
    if (deflateInit2(&compressor->stream, Z_BEST_SPEED, Z_DEFLATED, WITH_GZIP_WRAPPER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return log_errno(ENOMEM, "cannot compress trace %s", path);
    compressor->file = take_ptr(file);

    struct backlog_sink sink = {compressor_write, compressor_close, take_ptr(compressor),
                                GROUP_SIZE};
    return backlog_new(out, &sink, &(struct backlog_options){QUEUE_SIZE, LINGER, lossless});
}

int trace_writer_new(struct trace_writer **out, const char *path, bool lossless)
{
    struct backlog *backlog = NULL;
    int err = start_compressor(&backlog, path, lossless);
    if (err)
        return err;

    struct trace_writer *writer = *out = xalloc(sizeof(*writer));
    *writer = (struct trace_writer){.path = xstrdup(path), .backlog = backlog};
    buffer_format(&writer->line, "{\"format\":\"%s\",\"version\":%d}\n", TRACE_FORMAT,
                  TRACE_VERSION);
    trace_writer_add_lines(writer, writer->line.data, writer->line.len);
    return 0;
}

/* What a replay can least do without is dropped last. */
static enum priority priority_of(const struct fact *fact)
{
    switch (fact->type) {
    case FACT_START:
    case FACT_RULES:
    case FACT_GAP:
    case FACT_END:
        return PRIORITY_CLOSING;
    case FACT_SANDBOX:
    case FACT_SANDBOX_END:
    case FACT_CREDENTIAL:
    case FACT_BLOCK:
        return PRIORITY_URGENT;
    case FACT_SEND:
        return fact->send.sightings.count ? PRIORITY_URGENT : PRIORITY_NORMAL;
    case FACT_READ:
    case FACT_NAME:
    case FACT_REQUEST:
        return PRIORITY_NORMAL;
    default:
        return PRIORITY_ROUTINE;
    }
}

void trace_writer_add(struct trace_writer *writer, const struct fact *fact)
{
    fact_encode_line(&writer->line, fact);
    if (writer->line.len > TRACE_LINE_MAX)
        writer->too_long++;
    else
        backlog_add(writer->backlog, writer->line.data, writer->line.len, priority_of(fact));
}

void trace_writer_add_lines(struct trace_writer *writer, const char *lines, size_t len)
{
    backlog_add(writer->backlog, lines, len, PRIORITY_CLOSING);
}

void trace_writer_report_losses(struct trace_writer *writer, drop_handler *handler, void *context)
{
    struct backlog_state state = backlog_state(writer->backlog);
    if (state.error && !writer->warned)
        log_line(LOG_LEVEL_WARNING, -state.error, "trace %s stops here", writer->path);
    writer->warned = state.error;

    uint64_t count = state.lost + writer->too_long - writer->reported;
    writer->reported += count;
    if (count)
        handler("trace_dropped", count, context);
}

bool trace_writer_try_finish(struct trace_writer *writer)
{
    return backlog_finish(writer->backlog, 0);
}

int trace_writer_finish(struct trace_writer *writer, uint64_t timeout)
{
    bool done = backlog_finish(writer->backlog, clock_deadline(timeout));
    struct backlog_state state = backlog_state(writer->backlog);
    writer->finished = true;
    if (state.error)
        return log_errno(state.error, "cannot write trace %s", writer->path);
    if (!done)
        return log_error(ETIMEDOUT,
                         "trace %s is not taking data; its last %" PRIu64 " facts are lost",
                         writer->path, state.waiting);
    return 0;
}

void trace_writer_free(struct trace_writer **writer)
{
    struct trace_writer *taken = take_ptr(*writer);
    if (!taken)
        return;
    if (!taken->finished)
        trace_writer_finish(taken, SECOND);
    backlog_free(&taken->backlog);
    buffer_free(&taken->line);
    free(taken->path);
    free(taken);
}
