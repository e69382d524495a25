/*
 * One record of a zip archive, after PKWARE's APPNOTE. An entry that is not deflated ends with its
 * header here. Its data is then read like any other bytes: as text, as a wrapper, or as a blob.
 */
#include "protocols/content/formats/formats.h"

#define SIGNATURE_LEN 4
#define EXTRA_HEADER_LEN 4
#define VERSION_MAX 63
#define METHOD_MAX 99
#define METHOD_DEFLATE 8
#define FLAG_ENCRYPTED 1

/* Where a record has its fields. */
struct zip_layout {
    const char *signature;
    size_t len;
    size_t version_at;  /* followed by the flags and the method */
    size_t name_len_at; /* followed by the length of the extra field */
};

struct zip_record {
    bool has_header, is_deflated;
    size_t name_left, extra_left;
    size_t skip_left;    /* of an extra field that is not classified */
    unsigned skips_left; /* how many more of those there may be */
};

static const struct zip_layout local_header = {"PK\3\4", 30, 4, 26};
static const struct zip_layout directory_header = {"PK\1\2", 46, 6, 28};

static unsigned read16(const uint8_t *at)
{
    return at[0] | at[1] << 8;
}

static const struct zip_layout *layout_of(struct byte_view head)
{
    return head.len > 2 && head.data[2] == 1 ? &directory_header : &local_header;
}

static enum recognition recognise_zip(struct byte_view head)
{
    const struct zip_layout *layout = layout_of(head);
    enum recognition answer = starts_with(head, layout->signature, SIGNATURE_LEN);
    if (answer != RECOGNISED_YES)
        return answer;
    if (head.len < layout->len)
        return RECOGNISED_LIKELY;
    const uint8_t *version = head.data + layout->version_at;
    return *version <= VERSION_MAX && read16(version + 4) <= METHOD_MAX ? RECOGNISED_YES
                                                                        : RECOGNISED_NO;
}

/* The extra fields in which archivers keep times, owners and sizes. */
static bool is_bookkeeping(unsigned id, size_t len)
{
    static const struct {
        uint16_t id, len_max;
    } known[] = {{0x0001, 28}, {0x000a, 32}, {0x5455, 13}, {0x5855, 12}, {0x7875, 11}};
    for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
        if (id == known[i].id)
            return len <= known[i].len_max;
    }
    return false;
}

static void read_header(struct zip_record *record, struct byte_view *in)
{
    const struct zip_layout *layout = layout_of(*in);
    const uint8_t *header = bytes_take(in, layout->len).data,
                  *version = header + layout->version_at;
    *record = (struct zip_record){
        .has_header = true,
        .is_deflated = layout == &local_header && !(read16(version + 2) & FLAG_ENCRYPTED) &&
                       read16(version + 4) == METHOD_DEFLATE,
        .name_left = read16(header + layout->name_len_at),
        .extra_left = read16(header + layout->name_len_at + 2),
        .skips_left = 3,
    };
}

static struct byte_view take_counted(struct byte_view *in, size_t *left)
{
    struct byte_view taken = bytes_take(in, *left);
    *left -= taken.len;
    return taken;
}

/*
 * Passes the name and the extra fields on, to be classified. Returns false if more of them is to
 * come.
 */
static bool read_fields(struct wrapper *wrapper, struct zip_record *record)
{
    struct byte_view *in = &wrapper->in;
    wrapper_pass(wrapper, take_counted(in, &record->name_left));
    for (;;) {
        take_counted(in, &record->skip_left);
        if (!record->skips_left || record->extra_left < EXTRA_HEADER_LEN)
            break;
        if (in->len < EXTRA_HEADER_LEN)
            return false;
        size_t len = read16(in->data + 2);
        bool skips = is_bookkeeping(read16(in->data), len);
        record->skips_left = skips ? record->skips_left - 1 : 0;
        record->skip_left = skips ? MIN(EXTRA_HEADER_LEN + len, record->extra_left) : 0;
        record->extra_left -= record->skip_left;
    }
    wrapper_pass(wrapper, take_counted(in, &record->extra_left));
    return !record->name_left && !record->skip_left && !record->extra_left;
}

static enum unpack_status run_zip(struct wrapper *wrapper)
{
    struct zip_record *record = wrapper->state;
    if (!record->has_header)
        read_header(record, &wrapper->in);
    if (!wrapper->decompressor) {
        if (!read_fields(wrapper, record))
            return UNPACK_MORE;
        if (!record->is_deflated)
            return UNPACK_END;
        wrapper_split(wrapper);
        if (!wrapper_start_decompressor(wrapper, &deflate_compression))
            return UNPACK_LIMIT;
    }
    return wrapper_decode(wrapper, wrapper_pass);
}

const struct wrapper_format zip_format = {"zip", sizeof(struct zip_record), .run = run_zip,
                                          .recognise = recognise_zip};
