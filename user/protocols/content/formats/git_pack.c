/*
 * A git pack, after gitformat-pack(5). Of a delta, only the bytes that it inserts are classified.
 */
#include "protocols/content/classify/framing.h"
#include "protocols/content/classify/hashes.h"
#include "protocols/content/formats/formats.h"

#define HEADER_LEN 12
#define VARINT_MAX 10
#define INSERT_MAX 127
#define MORE 0x80 /* in a number's byte: another follows */
#define COPY 0x80 /* in a delta's instruction */

enum {
    OFFSET_DELTA = 6,
    REFERENCE_DELTA = 7,
};

struct git_delta {
    unsigned sizes_left; /* a delta starts with two */
    unsigned skip;       /* bytes of a copy instruction */
    unsigned insert_left;
    bool after_copy;
    size_t held; /* the first insert after a copy is collected */
    uint8_t insert[INSERT_MAX];
};

struct git_pack {
    bool has_header, in_object, is_delta;
    uint32_t objects_left;
    struct git_delta delta;
};

static enum recognition recognise_pack(struct byte_view head)
{
    enum recognition answer = starts_with(head, "PACK\0\0\0", 7);
    if (answer != RECOGNISED_YES)
        return answer;
    if (head.len < HEADER_LEN)
        return RECOGNISED_LIKELY;
    return head.data[7] == 2 || head.data[7] == 3 ? RECOGNISED_YES : RECOGNISED_NO;
}

static bool is_cut_hex(size_t digits)
{
    return digits >= HEX_MIN && digits < 2 * GIT_HASH_LEN;
}

/* An insert may end in the middle of a commit's hash too. Returns the length of that start. */
static size_t cut_tail_len(struct byte_view insert)
{
    size_t len = 0;
    while (len < insert.len &&
           digit_values[ENCODING_HEX][insert.data[insert.len - 1 - len]] != NO_DIGIT)
        len++;
    return insert.len < INSERT_MAX && is_cut_hex(len) ? len : 0;
}

/* Whether a hash in a tree could end here: at the insert's end, or before the next entry. */
static bool ends_hash(struct byte_view insert, size_t at)
{
    return at == insert.len || is_tree_mode(bytes_part(insert, at, insert.len));
}

/*
 * An insert may start in the middle of a tree's entry or of a commit's hash, where the classifier
 * cannot tell what it is. Returns the length of such a remainder.
 */
static size_t cut_hash_len(struct byte_view insert)
{
    size_t hex = bytes_skip(insert, 0, insert.len, hex_lanes);
    if (is_cut_hex(hex))
        return hex;

    size_t name = 0;
    while (name < insert.len && insert.data[name] >= ' ')
        name++;
    for (size_t at = 1; at <= MIN(insert.len, GIT_HASH_LEN); at++) {
        if (name < at && ends_hash(insert, at))
            return at;
    }
    size_t end = MIN(insert.len, name + 1 + GIT_HASH_LEN);
    return name < insert.len && !insert.data[name] && ends_hash(insert, end) ? end : 0;
}

static void take_insert(struct wrapper *wrapper, struct git_delta *delta, struct byte_view *bytes)
{
    struct byte_view piece = bytes_take(bytes, delta->insert_left);
    delta->insert_left -= piece.len;
    if (!delta->after_copy) {
        wrapper_pass(wrapper, piece);
        return;
    }
    memcpy(delta->insert + delta->held, piece.data, piece.len);
    delta->held += piece.len;
    if (delta->insert_left)
        return;
    struct byte_view insert = {delta->insert, delta->held};
    insert.len -= cut_tail_len(insert);
    bytes_take(&insert, cut_hash_len(insert));
    wrapper_split(wrapper);
    wrapper_pass(wrapper, insert);
    delta->after_copy = false;
    delta->held = 0;
}

static bool read_delta(struct wrapper *wrapper, struct byte_view bytes)
{
    struct git_pack *pack = wrapper->state;
    struct git_delta *delta = &pack->delta;
    while (bytes.len) {
        if (delta->insert_left) {
            take_insert(wrapper, delta, &bytes);
            continue;
        }
        uint8_t byte = *bytes_take(&bytes, 1).data;
        if (delta->sizes_left) {
            delta->sizes_left -= !(byte & MORE);
        } else if (delta->skip) {
            delta->skip--;
        } else if (byte & COPY) {
            delta->skip = __builtin_popcount(byte & ~COPY);
            delta->after_copy = true;
        } else if (byte) {
            delta->insert_left = byte;
            meter_work(&wrapper->shared->meter, WORK_PER_STEP / 10);
        } else {
            return false;
        }
    }
    return true;
}

static enum unpack_status skip_varint(struct byte_view *in)
{
    for (size_t i = 0; i < VARINT_MAX; i++) {
        if (!in->len)
            return UNPACK_MORE;
        if (!(*bytes_take(in, 1).data & MORE))
            return UNPACK_END;
    }
    return UNPACK_BAD;
}

/* Takes an object's header, if it is whole. UNPACK_END says that it was. */
static enum unpack_status start_object(struct wrapper *wrapper, struct git_pack *pack)
{
    struct byte_view in = wrapper->in;
    enum unpack_status status = skip_varint(&in);
    if (status != UNPACK_END)
        return status;
    unsigned type = wrapper->in.data[0] >> 4 & 7;
    if (type == 0 || type == 5)
        return UNPACK_BAD;
    if (type == OFFSET_DELTA && (status = skip_varint(&in)) != UNPACK_END)
        return status;
    if (type == REFERENCE_DELTA && bytes_take(&in, GIT_HASH_LEN).len < GIT_HASH_LEN)
        return UNPACK_MORE;

    wrapper->in = in;
    pack->in_object = true;
    pack->is_delta = type >= OFFSET_DELTA;
    pack->delta = (struct git_delta){.sizes_left = 2, .after_copy = true};
    return wrapper_start_decompressor(wrapper, &zlib_compression) ? UNPACK_END : UNPACK_LIMIT;
}

static enum unpack_status run_pack(struct wrapper *wrapper)
{
    struct git_pack *pack = wrapper->state;
    if (!pack->has_header) {
        const uint8_t *count = bytes_take(&wrapper->in, HEADER_LEN).data + 8;
        pack->objects_left = (uint32_t)count[0] << 24 | count[1] << 16 | count[2] << 8 | count[3];
        pack->has_header = true;
    }
    for (; pack->objects_left; pack->objects_left--) {
        enum unpack_status status = pack->in_object ? UNPACK_END : start_object(wrapper, pack);
        if (status == UNPACK_END)
            status = wrapper_decode(wrapper, pack->is_delta ? read_delta : wrapper_pass);
        if (status != UNPACK_END)
            return status;
        if (pack->delta.insert_left)
            return UNPACK_BAD;
        wrapper_split(wrapper);
        pack->in_object = false;
    }
    if (wrapper->in.len < GIT_HASH_LEN)
        return UNPACK_MORE;
    bytes_take(&wrapper->in, GIT_HASH_LEN);
    return UNPACK_END;
}

const struct wrapper_format pack_format = {"git-pack", sizeof(struct git_pack), .run = run_pack,
                                           .recognise = recognise_pack};
