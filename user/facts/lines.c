#include "facts/lines.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "facts/trace.h"

#define CHUNK ((size_t)64 << 10)
#define GZIP_MAGIC 0x1f
#define GZIP_ONLY (16 + MAX_WBITS)

struct lines {
    int fd;
    uint64_t size, bytes_in, bytes_out;
    z_stream stream; /* next_in and avail_in serve a plain file too */
    bool compressed, ended;
    const char *cause;
    char *text; /* [start, end) is yet to be returned, and [start, searched) has no newline */
    size_t start, searched, end, capacity;
    unsigned char input[CHUNK];
};

struct lines *lines_new(int fd)
{
    struct lines *lines = xalloc(sizeof(*lines));
    struct stat info;
    lines->fd = fd;
    lines->size = fstat(fd, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;
    lines->capacity = 2 * CHUNK;
    lines->text = xalloc(lines->capacity);
    return lines;
}

static int read_input(struct lines *lines)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(lines->fd, lines->input, sizeof(lines->input)));
    if (got < 0)
        return -errno;
    if (!lines->bytes_in && got && lines->input[0] == GZIP_MAGIC) {
        if (inflateInit2(&lines->stream, GZIP_ONLY) != Z_OK)
            return -ENOMEM;
        lines->compressed = true;
    }
    lines->stream.next_in = lines->input;
    lines->stream.avail_in = got;
    lines->bytes_in += got;
    return 0;
}

/*
 * The lines before damaged data are still good, so the error waits in cause until they have been
 * read.
 */
static size_t expand(struct lines *lines, char *out)
{
    z_stream *stream = &lines->stream;
    if (!lines->compressed) {
        size_t len = stream->avail_in;
        memcpy(out, stream->next_in, len);
        stream->avail_in = 0;
        return len;
    }

    stream->next_out = (unsigned char *)out;
    stream->avail_out = CHUNK;
    int result = inflate(stream, Z_SYNC_FLUSH);
    size_t len = CHUNK - stream->avail_out;
    if (result == Z_STREAM_END)
        inflateReset(stream);
    else if (result != Z_OK && result != Z_BUF_ERROR)
        lines->cause = "the compressed data is damaged";

    lines->bytes_out += len;
    if (lines->bytes_out > TRACE_RATIO_FREE &&
        lines->bytes_out / TRACE_RATIO_MAX > lines->bytes_in - stream->avail_in)
        lines->cause = "the file expands more than 500 times, which no recording does";
    return len;
}

static int refill(struct lines *lines)
{
    if (lines->start) {
        memmove(lines->text, lines->text + lines->start, lines->end - lines->start);
        lines->end -= lines->start;
        lines->start = 0;
    }
    lines->searched = lines->end;
    if (lines->end + CHUNK >= lines->capacity) {
        lines->capacity *= 2;
        lines->text = xrealloc(lines->text, lines->capacity, 1);
    }

    /* With its output full, inflate() may hold more even though it has taken all the input. */
    bool needs_input = !lines->stream.avail_in && (!lines->compressed || lines->stream.avail_out);
    int err = needs_input ? read_input(lines) : 0;
    if (err)
        return err;
    lines->ended = needs_input && !lines->stream.avail_in;
    lines->end += expand(lines, lines->text + lines->end);
    return 0;
}

int lines_next(struct lines *lines, struct trace_line *line)
{
    for (;;) {
        char *newline = memchr(lines->text + lines->searched, '\n', lines->end - lines->searched);
        size_t stop = newline ? (size_t)(newline - lines->text) : lines->end;
        bool too_long = stop - lines->start >= TRACE_LINE_MAX;
        if (too_long)
            lines->cause = "the line is longer than the limit of 32 MiB";
        if (too_long || (!newline && lines->cause))
            return -EBADMSG;

        if (newline || lines->ended) {
            *line = (struct trace_line){lines->text + lines->start, stop - lines->start, newline};
            lines->text[stop] = '\0';
            lines->start = lines->searched = stop + line->whole;
            return line->whole || line->len;
        }
        int err = refill(lines);
        if (err)
            return err;
    }
}

const char *lines_cause(const struct lines *lines)
{
    return lines->cause;
}

double lines_progress(const struct lines *lines)
{
    uint64_t used = lines->bytes_in - lines->stream.avail_in;
    return lines->size ? (double)MIN(used, lines->size) / (double)lines->size : 0;
}

void lines_free(struct lines **lines)
{
    struct lines *taken = take_ptr(*lines);
    if (!taken)
        return;
    if (taken->compressed)
        inflateEnd(&taken->stream);
    close_fd(&taken->fd);
    free(taken->text);
    free(taken);
}
