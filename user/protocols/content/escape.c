#include "protocols/content/escape.h"

#include "base/text.h"
#include "protocols/content/digits.h"

#define BACKSLASHES_MAX 8

/* Reads count digits from position at. Returns where they end, like escape_read(). */
static size_t read_number(struct byte_view text, size_t at, size_t count, unsigned base,
                          uint32_t *value)
{
    *value = 0;
    for (size_t i = at; i < at + count; i++) {
        if (i == text.len)
            return ESCAPE_CUT;
        unsigned digit = digit_values[ENCODING_HEX][text.data[i]];
        if (digit >= base)
            return 0;
        *value = *value * base + digit;
    }
    return at + count;
}

/* Reads what follows the backslashes, which end at position at. */
static size_t read_backslashed(struct byte_view text, size_t at, uint32_t *value)
{
    static const char meanings[128] = {
        ['n'] = '\n', ['r'] = '\r', ['t'] = '\t', ['b'] = '\b',
        ['f'] = '\f', ['/'] = '/',  ['"'] = '"',
    };
    if (at == text.len)
        return ESCAPE_CUT;
    uint8_t c = text.data[at];
    if (c == 'x' || c == 'u')
        return read_number(text, at + 1, c == 'x' ? 2 : 4, 16, value);
    if (c >= '0' && c <= '3')
        return read_number(text, at, 3, 8, value);
    *value = c < sizeof(meanings) ? meanings[c] : 0;
    return *value ? at + 1 : 0;
}

static size_t read_percent(struct byte_view text, uint32_t *value)
{
    size_t len = read_number(text, 1, 2, 16, value);
    if (len != 3 || (*value != '%' && *value != '\\'))
        return len;

    uint32_t inner = 0;
    size_t longer;
    if (*value == '%') {
        longer = read_number(text, len, 2, 16, &inner);
    } else if (len < text.len && text.data[len] == '%') {
        longer = read_number(text, len + 1, 2, 16, &inner);
        longer = longer == ESCAPE_CUT || inner == '/' ? longer : 0;
    } else {
        longer = read_backslashed(text, len, &inner);
    }
    if (!longer || longer == ESCAPE_CUT)
        return longer ?: len;
    *value = inner;
    return longer;
}

size_t escape_read(struct byte_view text, uint32_t *value)
{
    if (text.data[0] == '%')
        return read_percent(text, value);
    size_t at = 0;
    while (at < MIN(text.len, BACKSLASHES_MAX) && text.data[at] == '\\')
        at++;
    return at ? read_backslashed(text, at, value) : 0;
}

static inline lanes escape_lanes(const uint8_t *at)
{
    return lanes_are(lanes_at(at), '%') | lanes_are(lanes_at(at), '\\');
}

/* A \u escape stands for a character, which is written as UTF-8. Any other stands for a byte. */
static size_t write_value(uint8_t *out, uint32_t value, bool is_character)
{
    if (value >= 0x80 && is_character)
        return utf8_encode(value, (char *)out);
    *out = value;
    return 1;
}

static size_t next_escape(struct byte_view raw, size_t at)
{
    if (at < raw.len && (raw.data[at] == '%' || raw.data[at] == '\\'))
        return at;
    return bytes_find(raw, at, raw.len, 1, escape_lanes);
}

void unescape(struct unescaped *out, struct byte_view raw, bool open)
{
    *out = (struct unescaped){0};
    uint8_t *plain = NULL;
    size_t copied = 0, written = 0;
    for (size_t at = 0; (at = next_escape(raw, at)) < raw.len;) {
        out->tried++;
        uint32_t value;
        size_t len = escape_read(bytes_part(raw, at, raw.len), &value);
        if (len == ESCAPE_CUT && open) {
            raw.len = at;
            break;
        }
        if (!len || len == ESCAPE_CUT) {
            at++;
            continue;
        }
        plain = plain ?: (uint8_t *)buffer_extend(&out->storage, raw.len);
        memcpy(plain + written, raw.data + copied, at - copied);
        written += at - copied;
        written += write_value(plain + written, value, len > 5 && raw.data[at + len - 5] == 'u');
        copied = at += len;
        *array_push(&out->ends) = (struct escape_end){written, copied};
    }
    out->text = raw;
    if (plain) {
        memcpy(plain + written, raw.data + copied, raw.len - copied);
        out->text = (struct byte_view){plain, written + raw.len - copied};
    }
}

void unescaped_free(struct unescaped *unescaped)
{
    buffer_free(&unescaped->storage);
    array_free(&unescaped->ends);
}

/* How many escapes end at or before a position. */
static size_t count_before(const struct unescaped *unescaped, size_t position, bool is_raw)
{
    size_t low = 0, high = unescaped->ends.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct escape_end *end = &unescaped->ends.items[middle];
        if ((is_raw ? end->raw : end->plain) <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t unescaped_to_raw(const struct unescaped *unescaped, size_t plain)
{
    size_t count = count_before(unescaped, plain, false);
    const struct escape_end *ends = unescaped->ends.items;
    return count ? ends[count - 1].raw + plain - ends[count - 1].plain : plain;
}

size_t unescaped_from_raw(const struct unescaped *unescaped, size_t raw)
{
    size_t count = count_before(unescaped, raw, true);
    const struct escape_end *ends = unescaped->ends.items;
    size_t plain = count ? ends[count - 1].plain + raw - ends[count - 1].raw : raw;
    /* A position inside an escape maps to the escape's own byte. */
    return count < unescaped->ends.count ? MIN(plain, ends[count].plain - 1) : plain;
}
