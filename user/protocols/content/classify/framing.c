#include "protocols/content/classify/framing.h"

#include "protocols/content/classify/classify.h"
#include "protocols/content/classify/model.h"

#define MODE_TAIL_LEN 5
#define FILE_NAME_MAX 255
#define PROTOBUF_FIELDS_MIN 5
#define STRING_SAMPLE 128
#define PROTOBUF_EDGE 3 /* how far from a range's edges its first and last fields may lie */

/* The last four digits of a mode, and the space: "0644 ", "0755 " or "0000 ". */
static inline lanes mode_lanes(const uint8_t *at)
{
    return lanes_are(lanes_at(at), '0') & lanes_between(lanes_at(at + 3), '0', '5') &
           lanes_are(lanes_at(at + 4), ' ');
}

static bool is_mode_tail(const uint8_t *at)
{
    return !memcmp(at, "0644 ", MODE_TAIL_LEN) || !memcmp(at, "0755 ", MODE_TAIL_LEN) ||
           !memcmp(at, "0000 ", MODE_TAIL_LEN);
}

bool is_tree_mode(struct byte_view text)
{
    size_t lead = text.len && text.data[0] == '1' ? 2 : 1;
    return text.len >= lead + MODE_TAIL_LEN && is_digit(text.data[0]) &&
           is_mode_tail(text.data + lead);
}

/* An entry is a mode, a space, a name, a NUL and a hash. */
void find_tree_hashes(struct classification *result, size_t start, size_t end)
{
    struct byte_view text = result->text;
    if (!memchr(text.data + start, 0, end - start))
        return;
    for (size_t at = start; (at = bytes_find(text, at, end, 1, mode_lanes)) < end; at++) {
        result->examined += MODE_TAIL_LEN;
        size_t name = at + MODE_TAIL_LEN;
        if (name >= end || !is_mode_tail(text.data + at))
            continue;
        const uint8_t *nul = memchr(text.data + name, 0, MIN(end - name, FILE_NAME_MAX + 1));
        if (!nul || nul == text.data + name)
            continue;
        size_t hash = nul + 1 - text.data, next = MIN(hash + GIT_HASH_LEN, end);
        classification_add(result, (struct region){hash - 1, next, .suspicion = SUSPICION_NONE});
        at = next - 1;
    }
}

static bool take_varint(struct byte_view *in, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && in->len; shift += 7) {
        uint8_t byte = *bytes_take(in, 1).data;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool is_string(struct byte_view bytes)
{
    size_t len = MIN(bytes.len, STRING_SAMPLE);
    for (size_t i = 0; i < len; i++) {
        if (!is_text(bytes.data[i]))
            return false;
    }
    return model_weigh(bytes, 0, len) < BITS(8);
}

/* Takes a field whose number is below 16. Of a nested message it takes only the tag and length. */
static bool take_field(struct byte_view *in)
{
    uint8_t tag = *bytes_take(in, 1).data;
    uint64_t value;
    if (tag < 8 || tag >= 0x80)
        return false;
    switch (tag & 7) {
    case 0:
        return take_varint(in, &value);
    case 1:
        return bytes_take(in, 8).len == 8;
    case 2:
        if (!take_varint(in, &value) || value >= 1 << 20)
            return false;
        if (is_string((struct byte_view){in->data, MIN(value, in->len)}))
            bytes_take(in, value);
        return true;
    case 5:
        return bytes_take(in, 4).len == 4;
    default:
        return false;
    }
}

bool is_protobuf(struct byte_view text, size_t start, size_t end)
{
    for (size_t at = start - MIN(start, PROTOBUF_EDGE); at <= start + PROTOBUF_EDGE; at++) {
        struct byte_view in = bytes_part(text, at, text.len), rest = in;
        size_t fields = 0;
        while (in.len && (in.data < text.data + end || fields < PROTOBUF_FIELDS_MIN) &&
               take_field(&in)) {
            rest = in;
            fields++;
        }
        if (fields >= PROTOBUF_FIELDS_MIN && rest.data + PROTOBUF_EDGE >= text.data + end)
            return true;
    }
    return false;
}
