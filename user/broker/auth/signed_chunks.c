#include "broker/auth/signed_chunks.h"

#include <errno.h>

#define CRLF "\r\n"
#define LINE_MAX_LEN 1024
#define TRAILER_MAX 4096

static bool is_signature(struct slice text)
{
    return text.len == SHA256_HEX_LEN + strlen(CRLF) &&
           slice_span(text, HEX_DIGITS) == SHA256_HEX_LEN &&
           slice_is(slice_tail(text, strlen(CRLF)), CRLF);
}

/* Overwrites the signature that ends a line of the held bytes. */
static void put_signature(struct signed_chunks *chunks, size_t line_len,
                          const struct sigv4 *signature)
{
    memcpy(chunks->held.data + line_len - strlen(CRLF) - SHA256_HEX_LEN, signature->signature.data,
           SHA256_HEX_LEN);
}

static void pass_held(struct signed_chunks *chunks, struct buffer *out)
{
    buffer_add(out, chunks->held.data, chunks->held.len);
    buffer_truncate(&chunks->held, 0);
    chunks->line_len = 0;
}

static int read_chunk_line(struct signed_chunks *chunks)
{
    struct slice line = slice_of_buffer(&chunks->held);
    if (!slice_take(&line, slice_span(line, HEX_DIGITS)).len ||
        !slice_skip(&line, ";chunk-signature=") || !is_signature(line))
        return -EBADMSG;
    chunks->line_len = chunks->held.len;
    chunks->data_len = strtoul(chunks->held.data, NULL, 16);
    return chunks->data_len > SIGNED_CHUNK_MAX ? -EFBIG : 0;
}

static int read_trailer_line(struct signed_chunks *chunks, struct sigv4 *signature,
                             struct buffer *out)
{
    struct slice line = slice_of_buffer(&chunks->held);
    if (slice_skip(&line, "x-amz-trailer-signature:")) {
        if (!is_signature(line))
            return -EBADMSG;
        sigv4_sign_trailer(signature, slice_of_buffer(&chunks->trailer));
        put_signature(chunks, chunks->held.len, signature);
    } else if ((line = slice_trim_ascii(line)).len) {
        buffer_add(&chunks->trailer, line.data, line.len);
        buffer_add_char(&chunks->trailer, '\n');
    }
    pass_held(chunks, out);
    return chunks->trailer.len > TRAILER_MAX ? -EBADMSG : 0;
}

static int feed_line(struct signed_chunks *chunks, struct sigv4 *signature, struct slice *bytes,
                     struct buffer *out)
{
    struct slice part = slice_take_line(bytes);
    if (chunks->held.len + part.len > LINE_MAX_LEN)
        return -EBADMSG;
    buffer_add(&chunks->held, part.data, part.len);
    if (part.data[part.len - 1] != '\n')
        return 0;
    return chunks->in_trailer ? read_trailer_line(chunks, signature, out) : read_chunk_line(chunks);
}

static int feed_data(struct signed_chunks *chunks, struct sigv4 *signature, struct slice *bytes,
                     struct buffer *out)
{
    /* The last chunk is empty, and the trailer follows its first line. */
    size_t len = chunks->line_len + (chunks->data_len ? chunks->data_len + strlen(CRLF) : 0);
    struct slice part = slice_take(bytes, len - chunks->held.len);
    buffer_add(&chunks->held, part.data, part.len);
    if (chunks->held.len < len)
        return 0;
    if (!slice_is(slice_tail(slice_of_buffer(&chunks->held), strlen(CRLF)), CRLF))
        return -EBADMSG;
    sigv4_sign_chunk(signature,
                     (struct slice){chunks->held.data + chunks->line_len, chunks->data_len});
    put_signature(chunks, chunks->line_len, signature);
    chunks->in_trailer = !chunks->data_len;
    pass_held(chunks, out);
    return 0;
}

int signed_chunks_feed(struct signed_chunks *chunks, struct sigv4 *signature, struct slice bytes,
                       struct buffer *out)
{
    int err = 0;
    while (bytes.len && !err)
        err = (chunks->line_len ? feed_data : feed_line)(chunks, signature, &bytes, out);
    return err;
}

bool signed_chunks_are_complete(const struct signed_chunks *chunks)
{
    return chunks->in_trailer && !chunks->held.len;
}

void signed_chunks_free(struct signed_chunks *chunks)
{
    buffer_free(&chunks->held);
    buffer_free(&chunks->trailer);
}
