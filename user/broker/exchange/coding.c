#include "broker/exchange/coding.h"

#include <errno.h>
#include <strings.h>

#include "protocols/content/formats/formats.h"
#include "protocols/http/parameters.h"

#define DECODE_STEP ((size_t)64 << 10)
/* A run can end a block of deflate, and the next an empty one, with no byte going in or out. */
#define IDLE_RUNS_MAX 2

static const struct {
    const char *name;
    const struct compression *compression;
} codings[HTTP_CODING_UNKNOWN] = {
    [HTTP_CODING_NONE] = {"identity"},
    [HTTP_CODING_GZIP] = {"gzip", &gzip_compression},
    [HTTP_CODING_DEFLATE] = {"deflate", &zlib_compression},
    [HTTP_CODING_BROTLI] = {"br", &brotli_compression},
    [HTTP_CODING_ZSTD] = {"zstd", &zstd_compression},
};

enum http_coding coding_named(struct slice name)
{
    /* Object stores return whatever label an upload had, and these leave the bytes as they are. */
    if (!name.len || slice_is_any(name, "none|binary|utf-8|utf8|aws-chunked"))
        return HTTP_CODING_NONE;
    if (slice_is(name, "x-gzip"))
        return HTTP_CODING_GZIP;
    enum http_coding coding = HTTP_CODING_NONE;
    while (coding < HTTP_CODING_UNKNOWN && !slice_is(name, codings[coding].name))
        coding++;
    return coding;
}

enum http_coding coding_of_message(const struct http_message *message)
{
    enum http_coding found = HTTP_CODING_NONE;
    array_each(field, &message->headers) {
        if (strcasecmp(field->name, "content-encoding") != 0)
            continue;
        for (struct slice list = slice_of(field->value); list.len;) {
            enum http_coding coding = coding_named(slice_trim_ascii(slice_cut(&list, ',')));
            if (coding)
                found = found ? HTTP_CODING_UNKNOWN : coding;
        }
    }
    return found;
}

bool coding_is_accepted(const struct http_message *request, enum http_coding coding)
{
    bool by_wildcard = false;
    struct slice list = slice_of(fields_get(&request->headers, "accept-encoding") ?: "");
    while (list.len) {
        struct slice parameters = slice_cut(&list, ',');
        struct slice name = slice_trim_ascii(slice_cut(&parameters, ';'));
        struct slice weight = parameter_value(parameters, ';', "q");
        bool is_wanted = !weight.len || !slice_has_only(weight, "0.");
        if (slice_is(name, "*"))
            by_wildcard = is_wanted;
        else if (coding_named(name) == coding)
            return is_wanted;
    }
    return by_wildcard;
}

void coding_narrow_accepted(struct http_message *request)
{
    if (!fields_get(&request->headers, "accept-encoding"))
        return;
    enum http_coding coding = HTTP_CODING_GZIP;
    while (coding < HTTP_CODING_UNKNOWN && !coding_is_accepted(request, coding))
        coding++;
    /* A range of compressed bytes cannot be decoded. */
    if (coding == HTTP_CODING_UNKNOWN || fields_get(&request->headers, "range"))
        coding = HTTP_CODING_NONE;
    fields_set(&request->headers, "Accept-Encoding", codings[coding].name);
}

static const char *const checksum_headers[] = {
    "content-md5",
    "content-digest",
    "repr-digest",
    "digest",
    "x-goog-hash",
    "x-amz-crc32",
    "x-amz-checksum-crc32",
    "x-amz-checksum-crc32c",
    "x-amz-checksum-crc64nvme",
    "x-amz-checksum-sha1",
    "x-amz-checksum-sha256",
};

bool coding_has_checksum(const struct http_message *message)
{
    for (size_t i = 0; i < ARRAY_SIZE(checksum_headers); i++) {
        if (fields_get(&message->headers, checksum_headers[i]))
            return true;
    }
    return false;
}

void coding_forget(struct http_message *message)
{
    fields_remove(&message->headers, "content-encoding");
    for (size_t i = 0; i < ARRAY_SIZE(checksum_headers); i++)
        fields_remove(&message->headers, checksum_headers[i]);
}

struct body_decoder {
    enum http_coding coding;
    struct meter meter;
    struct decompressor *decompressor; /* NULL before the data, and after each gzip member */
    bool has_ended;
};

static struct content_budget budget;

struct body_decoder *body_decoder_new(enum http_coding coding)
{
    struct body_decoder *decoder = xalloc(sizeof(*decoder));
    decoder->coding = coding;
    decoder->meter.budget = &budget;
    return decoder;
}

void body_decoder_free(struct body_decoder **decoder)
{
    if (*decoder)
        decompressor_free(&(*decoder)->decompressor);
    free(take_ptr(*decoder));
}

static int start(struct body_decoder *decoder, uint8_t first)
{
    const struct compression *compression = codings[decoder->coding].compression;
    if (decoder->has_ended && decoder->coding != HTTP_CODING_GZIP &&
        decoder->coding != HTTP_CODING_ZSTD)
        return -EBADMSG;
    /* Some servers leave out the zlib wrapper, whose first byte names the method 8. */
    if (decoder->coding == HTTP_CODING_DEFLATE && (first & 0x8f) != 8)
        compression = &deflate_compression;
    decoder->decompressor = decompressor_new(compression, &decoder->meter);
    return decoder->decompressor ? 0 : -ENOMEM;
}

static ssize_t run_once(struct body_decoder *decoder, struct slice *in, char *out, size_t size)
{
    /* The meter bounds only memory here. Callers bound the work, by how much they ask for. */
    budget.spent_until = 0;
    meter_begin(&decoder->meter, 0);
    int err = decoder->decompressor ? 0 : start(decoder, in->data[0]);
    if (err)
        return err;

    struct byte_view bytes = {(const uint8_t *)in->data, in->len};
    enum unpack_status status =
        decompressor_run(decoder->decompressor, &bytes, (uint8_t *)out, &size);
    slice_take(in, in->len - bytes.len);
    if (status == UNPACK_BAD || status == UNPACK_LIMIT)
        return status == UNPACK_BAD ? -EBADMSG : -ENOMEM;
    if (status == UNPACK_END) {
        decompressor_free(&decoder->decompressor);
        decoder->has_ended = true;
    }
    return (ssize_t)size;
}

ssize_t body_decoder_run(struct body_decoder *decoder, struct slice *in, char *out, size_t size)
{
    size_t written = 0;
    for (int idle = 0; written < size && (in->len || decoder->decompressor);) {
        size_t before = in->len;
        ssize_t len = run_once(decoder, in, out + written, size - written);
        if (len < 0)
            return len;
        written += len;
        idle = len || in->len < before ? 0 : idle + 1;
        if (idle > IDLE_RUNS_MAX)
            return in->len ? -EBADMSG : (ssize_t)written;
    }
    return (ssize_t)written;
}

bool body_decoder_is_complete(const struct body_decoder *decoder)
{
    return !decoder->decompressor;
}

int coding_decode(enum http_coding coding, struct slice in, struct buffer *out, size_t limit)
{
    if (coding == HTTP_CODING_UNKNOWN)
        return -ENOTSUP;
    if (coding == HTTP_CODING_NONE) {
        buffer_add(out, in.data, MIN(in.len, limit));
        return in.len > limit ? -EFBIG : 0;
    }
    _cleanup_(body_decoder_free) struct body_decoder *decoder = body_decoder_new(coding);
    for (size_t start = out->len;;) {
        size_t before = out->len;
        ssize_t len = body_decoder_run(decoder, &in, buffer_extend(out, DECODE_STEP), DECODE_STEP);
        buffer_truncate(out, before + MAX(len, 0));
        if (len == -ENOMEM || out->len - start > limit)
            return -EFBIG;
        if (len < (ssize_t)DECODE_STEP)
            return len >= 0 && body_decoder_is_complete(decoder) ? 0 : -EBADMSG;
    }
}

int coding_decode_body(struct http_message *message, size_t limit)
{
    enum http_coding coding = coding_of_message(message);
    if (!coding)
        return 0;
    struct buffer plain = {0};
    int err = coding_decode(coding, slice_of_buffer(&message->body), &plain, limit);
    if (err) {
        buffer_free(&plain);
        return err;
    }
    buffer_free(&message->body);
    message->body = plain;
    coding_forget(message);
    return 0;
}
