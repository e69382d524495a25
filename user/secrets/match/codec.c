#include "secrets/match/codec.h"

#include <string.h>

#include "base/text.h"

/* A table's entry is a digit's value plus one, or 0. */
#define TWO(c, v) [c] = (v) + 1, [(c) + 1] = (v) + 2
#define SIX(c, v) TWO(c, v), TWO((c) + 2, (v) + 2), TWO((c) + 4, (v) + 4)
#define TEN(c, v) SIX(c, v), TWO((c) + 6, (v) + 6), TWO((c) + 8, (v) + 8)
#define LETTERS(c, v) TEN(c, v), TEN((c) + 10, (v) + 10), SIX((c) + 20, (v) + 20)

static const u8 base64_table[256] = {LETTERS('A', 0), LETTERS('a', 26), TEN('0', 52), ['+'] = 63,
                                     ['-'] = 63,      ['/'] = 64,       ['_'] = 64};
static const u8 base32_table[256] = {LETTERS('A', 0), LETTERS('a', 0), SIX('2', 26)};
static const u8 hex_table[256] = {TEN('0', 0), SIX('A', 10), SIX('a', 10)};

static void add_digit(struct digits *digits, u8 value, size_t place)
{
    digits->values[digits->count] = value;
    digits->places[digits->count++] = place;
}

/* The length of the line break at text, real or escaped, with the indentation after it; or 0. */
static size_t wrap_len(const char *text, size_t len)
{
    size_t at = 0;
    if (text[0] == '\n' || text[0] == '\r')
        at = 1;
    else if (text[0] == '\\' && len > 1 && (text[1] == 'n' || text[1] == 'r'))
        at = 2;
    while (at && at < len && (text[at] == ' ' || text[at] == '\t'))
        at++;
    return at;
}

static size_t hex_gap_len(const char *text, size_t len)
{
    if (text[0] == ' ' || text[0] == ':')
        return 1;
    return text[0] == '\\' && len > 1 && text[1] == 'x' ? 2 : wrap_len(text, len);
}

static bool next_radix(enum codec codec, const u8 *table, const char *text, size_t len,
                       struct digits *digits)
{
    size_t wanted = howmany(digits->wanted * 8, codec_bits(codec)), at = digits->next, count = 0;
    u8 *restrict values = digits->values;
    u32 *restrict places = digits->places;
    while (at < len) {
        u8 entry = table[(u8)text[at]];
        if (entry) {
            values[count] = entry - 1;
            places[count++] = at++;
            continue;
        }
        size_t gap = (codec == CODEC_HEX ? hex_gap_len : wrap_len)(text + at, len - at);
        if (!gap && count >= wanted)
            break;
        count = gap ? count : 0;
        at += MAX(gap, 1);
    }
    digits->next = at;
    digits->count = count;
    return count >= wanted;
}

/* Characters with one filler between each and the next. */
static bool next_wide(char filler, const char *text, size_t len, struct digits *digits)
{
    while (digits->next + 1 < len) {
        const char *gap = memchr(text + digits->next + 1, filler, len - digits->next - 1);
        if (!gap)
            break;
        size_t at = gap - text - 1;
        digits->count = 0;
        add_digit(digits, text[at], at);
        for (; at + 2 < len && text[at + 1] == filler && text[at + 2]; at += 2)
            add_digit(digits, text[at + 2], at + 2);
        digits->next = at + 1;
        if (digits->count >= digits->wanted)
            return true;
    }
    return false;
}

/* The number that count hex digits at text spell, or -1. */
static int hex_number(const char *text, size_t len, size_t count)
{
    int number = 0;
    for (size_t i = 0; i < count; i++) {
        if (i >= len || !hex_table[(u8)text[i]])
            return -1;
        number = number << 4 | (hex_table[(u8)text[i]] - 1);
    }
    return number;
}

static void add_utf8(struct digits *digits, unsigned code, size_t place)
{
    char character[4];
    for (size_t i = 0, len = utf8_encode(code, character); i < len; i++)
        add_digit(digits, character[i], place);
}

/* Each of these reads the escape at text[at] and returns its length, or 0 if there is none. */
typedef size_t escape_reader(const char *text, size_t len, size_t at, struct digits *digits);

static size_t read_percent(const char *text, size_t len, size_t at, struct digits *digits)
{
    int byte = text[at] == '%' ? hex_number(text + at + 1, len - at - 1, 2) : -1;
    if (byte < 0)
        return 0;
    add_digit(digits, byte, at);
    return 3;
}

static size_t read_form(const char *text, size_t len, size_t at, struct digits *digits)
{
    if (text[at] != '+')
        return read_percent(text, len, at, digits);
    add_digit(digits, ' ', at);
    return 1;
}

static size_t read_json(const char *text, size_t len, size_t at, struct digits *digits)
{
    static const char letters[] = "\"'\\/nrtbf", meanings[] = "\"'\\/\n\r\t\b\f";
    if (text[at] != '\\' || at + 1 == len)
        return 0;

    const char *letter = memchr(letters, text[at + 1], sizeof(letters) - 1);
    if (letter) {
        add_digit(digits, meanings[letter - letters], at);
        return 2;
    }
    int code = text[at + 1] == 'u' ? hex_number(text + at + 2, len - at - 2, 4) : -1;
    if (code < 0)
        return 0;
    add_utf8(digits, code, at);
    return 6;
}

static size_t read_wrap(const char *text, size_t len, size_t at, _unused_ struct digits *digits)
{
    return wrap_len(text + at, len - at);
}

static size_t read_dot(const char *text, _unused_ size_t len, size_t at,
                       _unused_ struct digits *digits)
{
    return text[at] == '.';
}

/*
 * For escapes, the whole text is one run. Returns false if the text has none of the signs, or no
 * escape.
 */
static inline bool next_unescaped(escape_reader *reader, const char *signs, const char *text,
                                  size_t len, struct digits *digits)
{
    while (*signs && !memchr(text, *signs, len))
        signs++;
    if (!*signs)
        return false;

    bool changed = false;
    for (size_t at = 0; at < len;) {
        size_t escape = reader(text, len, at, digits);
        if (!escape)
            add_digit(digits, text[at], at);
        changed |= escape > 0;
        at += MAX(escape, 1);
    }
    digits->places[digits->count] = digits->next = len;
    return changed && digits->count >= digits->wanted;
}

static bool next_reversed(const char *text, size_t len, struct digits *digits)
{
    u8 *restrict values = digits->values;
    for (size_t i = 0; i < len; i++)
        values[i] = text[len - 1 - i];
    digits->count = digits->next = len;
    return true;
}

bool codec_next(enum codec codec, const char *text, size_t len, struct digits *digits)
{
    digits->count = 0;
    if (len - digits->next < digits->wanted)
        return false;

    switch (codec) {
    case CODEC_BASE64:
        return next_radix(codec, base64_table, text, len, digits);
    case CODEC_BASE32:
        return next_radix(codec, base32_table, text, len, digits);
    case CODEC_HEX:
        return next_radix(codec, hex_table, text, len, digits);
    case CODEC_UTF16:
        return next_wide('\0', text, len, digits);
    case CODEC_SPACED:
        return next_wide(' ', text, len, digits);
    case CODEC_PERCENT:
        return next_unescaped(read_percent, "%", text, len, digits);
    case CODEC_FORM:
        return next_unescaped(read_form, "+", text, len, digits);
    case CODEC_JSON:
        return next_unescaped(read_json, "\\", text, len, digits);
    case CODEC_LINES:
        return next_unescaped(read_wrap, "\n\\", text, len, digits);
    case CODEC_LABELS:
        return next_unescaped(read_dot, ".", text, len, digits);
    default:
        return next_reversed(text, len, digits);
    }
}

unsigned codec_bits(enum codec codec)
{
    static const u8 bits[] = {[CODEC_BASE64] = 6, [CODEC_BASE32] = 5, [CODEC_HEX] = 4};
    return codec < ARRAY_SIZE(bits) ? bits[codec] : 8;
}

size_t codec_pack(enum codec codec, const u8 *digits, size_t count, char *out)
{
    unsigned bits = codec_bits(codec), held = 0, waiting = 0;
    size_t len = 0;
    for (size_t i = 0; i < count; i++) {
        held = held << bits | digits[i];
        waiting += bits;
        out[len] = (char)(held >> waiting % 8); /* written over until the byte is whole */
        len += waiting / 8;
        waiting %= 8;
    }
    return len;
}

void codec_locate(enum codec codec, const struct digits *digits, size_t *start, size_t *end)
{
    size_t first = *start, after = *end;
    if (codec == CODEC_REVERSED) {
        *start = digits->count - after;
        *end = digits->count - first;
        return;
    }
    bool escapes = codec == CODEC_PERCENT || codec == CODEC_FORM || codec == CODEC_JSON;
    *start = digits->places[first];
    *end = escapes ? digits->places[after] : digits->places[after - 1] + 1;
}

const char *codec_name(enum codec codec, const char *text, size_t len)
{
    static const char *const names[CODECS] = {
        [CODEC_BASE64] = "base64", [CODEC_BASE32] = "base32", [CODEC_HEX] = "hex",
        [CODEC_UTF16] = "utf16",   [CODEC_SPACED] = "spaced", [CODEC_PERCENT] = "percent",
        [CODEC_FORM] = "percent",  [CODEC_JSON] = "json",     [CODEC_REVERSED] = "reversed",
    };
    if (codec == CODEC_BASE64 && (memchr(text, '-', len) || memchr(text, '_', len)))
        return "base64url";
    return names[codec];
}
