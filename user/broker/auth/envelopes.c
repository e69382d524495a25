#include "broker/auth/envelopes.h"

#include <endian.h>
#include <errno.h>

#define FLAG_COMPRESSED 1

void envelopes_start(struct envelope_reader *reader, const struct http_message *response)
{
    struct slice type = message_media_type(response);
    type = slice_cut(&type, '+');
    if (slice_is(type, "application/vnd.amazon.eventstream"))
        reader->style = ENVELOPES_AWS;
    if (!slice_is_any(type, "application/grpc|application/grpc-web|application/connect"))
        return;
    reader->style = ENVELOPES_GRPC;
    const char *name = fields_get(&response->headers, "grpc-encoding");
    name = name ?: fields_get(&response->headers, "connect-content-encoding");
    reader->coding = coding_named(slice_of(name ?: ""));
    /* A message is decoded in one step, and only deflate bounds what a small input can become. */
    if (reader->coding > HTTP_CODING_DEFLATE)
        reader->coding = HTTP_CODING_UNKNOWN;
}

void envelopes_free(struct envelope_reader *reader)
{
    buffer_free(&reader->packed);
}

static bool is_compressed(const struct envelope_reader *reader)
{
    return reader->style == ENVELOPES_GRPC && reader->prefix[0] & FLAG_COMPRESSED;
}

static struct slice prefix_of(const struct envelope_reader *reader)
{
    return (struct slice){(const char *)reader->prefix, ENVELOPE_PREFIX_LEN};
}

/* gRPC has a byte of flags and then the length of the rest. AWS starts with the whole length. */
static size_t length_after_prefix(const struct envelope_reader *reader)
{
    uint32_t length;
    memcpy(&length, reader->prefix + (reader->style == ENVELOPES_GRPC), sizeof(length));
    length = be32toh(length);
    return reader->style == ENVELOPES_GRPC ? length : length - MIN(length, ENVELOPE_PREFIX_LEN);
}

static int pass_decoded(struct envelope_reader *reader, struct scrub_stream *stream)
{
    _cleanup_(buffer_free) struct buffer plain = {0};
    int err = coding_decode(reader->coding ?: HTTP_CODING_UNKNOWN, slice_of_buffer(&reader->packed),
                            &plain, ENVELOPE_DECODED_MAX);
    buffer_free(&reader->packed);
    if (err)
        return err;
    uint32_t length = htobe32(plain.len);
    reader->prefix[0] &= ~FLAG_COMPRESSED;
    memcpy(reader->prefix + 1, &length, sizeof(length));
    scrub_stream_feed(stream, prefix_of(reader), true);
    scrub_stream_feed(stream, slice_of_buffer(&plain), true);
    return 0;
}

/* Returns whether the prefix is whole. */
static bool read_prefix(struct envelope_reader *reader, struct slice *bytes,
                        struct scrub_stream *stream)
{
    struct slice part = slice_take(bytes, ENVELOPE_PREFIX_LEN - reader->prefix_len);
    memcpy(reader->prefix + reader->prefix_len, part.data, part.len);
    reader->prefix_len += part.len;
    if (reader->prefix_len < ENVELOPE_PREFIX_LEN)
        return false;
    reader->left = length_after_prefix(reader);
    if (!is_compressed(reader))
        scrub_stream_feed(stream, prefix_of(reader), false);
    return true;
}

static int read_message(struct envelope_reader *reader, struct slice *bytes,
                        struct scrub_stream *stream)
{
    struct slice part = slice_take(bytes, reader->left);
    reader->left -= part.len;
    if (!reader->left)
        reader->prefix_len = 0;
    if (!is_compressed(reader)) {
        scrub_stream_feed(stream, part, !reader->left);
        return 0;
    }
    if (reader->packed.len + part.len + reader->left > ENVELOPE_DECODED_MAX)
        return -EFBIG;
    buffer_add(&reader->packed, part.data, part.len);
    return reader->left ? 0 : pass_decoded(reader, stream);
}

int envelopes_feed(struct envelope_reader *reader, struct slice bytes, struct scrub_stream *stream)
{
    int err = 0;
    while (bytes.len && !err) {
        if (reader->prefix_len == ENVELOPE_PREFIX_LEN || read_prefix(reader, &bytes, stream))
            err = read_message(reader, &bytes, stream);
    }
    return err;
}
