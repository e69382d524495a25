#include "protocols/content/zlib_probe.h"

#include "protocols/content/formats/formats.h"

#define HEADER_LEN 2
#define FIXED_CODES 1 /* a type of block, in which most bits mean something */
#define PROBE_OUTPUT 2048
#define PREVIEW_MIN 8

static void preview(const struct layer_reader *reader, struct byte_view bytes,
                    const struct wrapper_format *encoding)
{
    struct content_shared *shared = reader->shared;
    if (bytes.len < PREVIEW_MIN || bytes.len <= shared->previewed)
        return;
    _cleanup_free_ char *name = encoding ? xformat("%s+zlib", encoding->name) : xstrdup("zlib");
    _cleanup_free_ char *wrapping = reader_wrapping(reader, name);
    struct unpacked unpacked = {(const char *)bytes.data, bytes.len, shared->previewed, wrapping};
    shared->handler->unpacked(&unpacked, shared->handler->context);
    shared->previewed = bytes.len;
}

/* Inflates into out, which has room for *len bytes. Stops at an error, or when out is full. */
static enum unpack_status inflate_all(struct content_shared *shared, struct byte_view in,
                                      uint8_t *out, size_t *len)
{
    if (shared->zlib_probe)
        decompressor_restart(shared->zlib_probe);
    else if (!(shared->zlib_probe = decompressor_new(&zlib_compression, &shared->meter)))
        return UNPACK_LIMIT;

    enum unpack_status status = UNPACK_MORE;
    size_t written = 0;
    for (bool moved = true; moved && status == UNPACK_MORE && written < *len;) {
        size_t part = *len - written;
        moved = in.len;
        status = decompressor_run(shared->zlib_probe, &in, out + written, &part);
        written += part;
        moved |= part;
        if (!meter_work(&shared->meter, WORK_PER_STEP / 4 + part / 2))
            status = UNPACK_LIMIT;
    }
    *len = written;
    return status;
}

enum recognition probe_zlib(const struct layer_reader *reader, struct byte_view head,
                            const struct wrapper_format *encoding)
{
    if (head.len <= HEADER_LEN)
        return RECOGNISED_UNSURE;
    head.len = MIN(head.len, PROBE_INPUT);
    /*
     * Random bits often decode as a block with fixed codes. The other types start with lengths or
     * tables that are rarely valid by chance, so one byte of output is proof.
     */
    bool is_fixed = (head.data[HEADER_LEN] >> 1 & 3) == FIXED_CODES;
    uint8_t out[PROBE_OUTPUT];
    size_t room = is_fixed ? sizeof(out) : 1, len = room;
    enum unpack_status status = inflate_all(reader->shared, head, out, &len);

    enum recognition answer = head.len < PREVIEW_MIN ? RECOGNISED_UNSURE : RECOGNISED_LIKELY;
    if (status == UNPACK_LIMIT) {
        reader->shared->meter.exhausted = true;
        answer = RECOGNISED_NO;
    } else if (len < room && status == UNPACK_BAD) {
        answer = RECOGNISED_NO;
    } else if (len == room || status == UNPACK_END || head.len == PROBE_INPUT) {
        answer = RECOGNISED_YES;
    }
    /* A receiver can read the output that comes before an error, so the handler gets that too. */
    if (answer != RECOGNISED_YES && (answer != RECOGNISED_NO || len >= 2 * PREVIEW_MIN) &&
        status != UNPACK_LIMIT)
        preview(reader, (struct byte_view){out, len}, encoding);
    explicit_bzero(out, status == UNPACK_LIMIT ? room : len);
    return answer;
}
