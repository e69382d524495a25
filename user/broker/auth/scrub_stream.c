#include "broker/auth/scrub_stream.h"

/* Writes those of the first end bytes that are not yet written. */
static void write_up_to(struct scrub_stream *stream, struct slice bytes, size_t end)
{
    size_t start = stream->written;
    if (end <= start)
        return;
    stream->written = end;
    stream->write((struct slice){bytes.data + start, end - start}, stream->context);
}

void scrub_stream_feed(struct scrub_stream *stream, struct slice bytes, bool is_last)
{
    _cleanup_(buffer_free) struct buffer joined = {0};
    if (stream->tail.len || scrubber_finds(stream->scrubber, stream->route, bytes)) {
        buffer_add(&joined, stream->tail.data, stream->tail.len);
        buffer_add(&joined, bytes.data, bytes.len);
        stream->has_covered |=
            scrubber_cover(stream->scrubber, stream->route, joined.data, joined.len, is_last);
        bytes = slice_of_buffer(&joined);
    }
    size_t kept = is_last ? 0 : scrubber_open_end(stream->scrubber, bytes);
    write_up_to(stream, bytes, bytes.len - kept);
    stream->written -= bytes.len - kept;
    buffer_truncate(&stream->tail, 0);
    if (kept)
        buffer_add(&stream->tail, slice_tail(bytes, kept).data, kept);
}

void scrub_stream_relent(struct scrub_stream *stream)
{
    struct slice tail = slice_of_buffer(&stream->tail);
    write_up_to(stream, tail,
                tail.len - scrubber_likely_start(stream->scrubber, stream->route, tail));
}

void scrub_stream_free(struct scrub_stream *stream)
{
    buffer_free(&stream->tail);
}
