#include "broker/auth/spellings.h"

#include <ctype.h>

#define LEAD_MAX 16
#define PART_MIN 20
#define PARTS_MAX 16
#define BASE64_URL UPPER LOWER DIGITS "-_"
#define BASE64_STANDARD UPPER LOWER DIGITS "+/"

/* One encoder's way to escape characters. It escapes no letter or digit. */
struct escape_style {
    const char *format;
    const char *kept;    /* it escapes all others, or: */
    const char *escaped; /* it escapes only these */
    bool space_is_plus;
};

#define BACKSLASH "\\%c"

static const struct escape_style styles[] = {
    {"", .escaped = ""},
    {"%%%02X", .kept = "-._~"},
    {"%%%02x", .kept = "-._~"},
    {"%%%02X", .kept = "-._~", .space_is_plus = true},
    {"%%%02X", .kept = "-._~/"},     /* Python's quote() */
    {"%%%02X", .kept = "-._~!*'()"}, /* JavaScript's encodeURIComponent() */
    {"%%25%02X", .kept = "-._~"},    /* a URL in another's query */
    {BACKSLASH, .escaped = "\"\\"},
    {BACKSLASH, .escaped = "\"\\/"},    /* PHP */
    {"\\u%04x", .escaped = "<>&"},      /* Go */
    {"\\u%04x", .escaped = "<>&'="},    /* Gson */
    {"\\u%04X", .escaped = "<>&'+\"`"}, /* .NET */
};

static bool is_escaped(const struct escape_style *style, uint8_t c)
{
    return !isalnum(c) && (style->kept ? !strchr(style->kept, c) : !!strchr(style->escaped, c));
}

static void add_escape(struct buffer *out, const struct escape_style *style, uint8_t c)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    buffer_format(out, style->format, c);
#pragma GCC diagnostic pop
}

static void add_char(struct buffer *out, const struct escape_style *style, char c)
{
    if (c == ' ' && style->space_is_plus)
        buffer_add_char(out, '+');
    else if (is_escaped(style, c))
        add_escape(out, style, c);
    else
        buffer_add_char(out, c);
}

static void add_escaped(struct buffer *out, const struct escape_style *style, struct slice text)
{
    for (size_t i = 0; i < text.len; i++)
        add_char(out, style, text.data[i]);
}

/* For a decoy with more or fewer escapes than the value: escapes it just where the value is. */
static void add_escaped_like(struct buffer *out, const struct escape_style *style,
                             struct slice decoy, struct slice real)
{
    bool escapes_any = strcmp(style->format, BACKSLASH) != 0;
    for (size_t i = 0; i < real.len; i++) {
        char c = decoy.data[i];
        if (!is_escaped(style, real.data[i]) || (real.data[i] == ' ' && style->space_is_plus))
            buffer_add(out, strchr("\"\\%& ", c) ? "x" : &c, 1);
        else
            add_escape(out, style, escapes_any || is_escaped(style, c) ? c : '/');
    }
}

static void spelling_free(struct value_spelling *spelling)
{
    buffer_free(&spelling->text);
    buffer_free(&spelling->cover);
}

static bool is_known(const struct value_spellings *spellings, const struct value_spelling *spelling)
{
    array_each(known, spellings) {
        if (!strcmp(spelling_secret(known).data, spelling_secret(spelling).data))
            return true;
    }
    return false;
}

/* Takes the spelling over. */
static void keep(struct value_spellings *spellings, struct value_spelling spelling)
{
    size_t shared = 0;
    while (!spelling.flip_before && shared + SPELLING_LONG < spelling.text.len &&
           spelling.text.data[shared] == spelling.cover.data[shared])
        shared++;
    spelling.lead = MIN(shared, LEAD_MAX);
    buffer_drop_front(&spelling.text, shared - spelling.lead);
    buffer_drop_front(&spelling.cover, shared - spelling.lead);
    if (spelling.text.len < SPELLING_MIN || is_known(spellings, &spelling))
        spelling_free(&spelling);
    else
        *array_push(spellings) = spelling;
}

static void make_escaped(struct value_spellings *spellings, const struct escape_style *style,
                         struct slice real, struct slice decoy)
{
    struct value_spelling spelling = {0};
    add_escaped(&spelling.text, style, real);
    add_escaped(&spelling.cover, style, decoy);
    if (spelling.cover.len != spelling.text.len) {
        buffer_truncate(&spelling.cover, 0);
        add_escaped_like(&spelling.cover, style, decoy, real);
    }
    keep(spellings, spelling);
}

/* The bits of a value from a position on, as a number. Those outside the value are 0. */
static uint8_t bits_at(struct slice value, ptrdiff_t position, int count)
{
    uint8_t bits = 0;
    for (ptrdiff_t bit = position; bit < position + count; bit++) {
        bool is_inside = bit >= 0 && (size_t)bit < value.len * 8;
        bits = bits << 1 | (is_inside && value.data[bit / 8] & 0x80 >> bit % 8);
    }
    return bits;
}

/*
 * Base64 is often wrapped, as in GitHub's API for files, and a line break then hides the whole. So
 * its parts are covered too. They do not overlap, and each is too long to be guessed.
 */
static void keep_parts(struct value_spellings *spellings, const struct value_spelling *whole)
{
    size_t start = 0, len = whole->text.len;
    while (!whole->flip_before && start < len &&
           whole->text.data[start] == whole->cover.data[start])
        start++;
    size_t count = MIN((len - start) / PART_MIN, PARTS_MAX);
    for (size_t i = 0; count > 1 && i < count; i++) {
        size_t from = start + i * (len - start) / count,
               to = start + (i + 1) * (len - start) / count;
        struct value_spelling part = {.flip_before = from ? 0 : whole->flip_before,
                                      .flip_after = to < len ? 0 : whole->flip_after,
                                      .digits = whole->digits};
        buffer_add(&part.text, whole->text.data + from, to - from);
        buffer_add(&part.cover, whole->cover.data + from, to - from);
        keep(spellings, part);
    }
}

/* Each digit has width bits. The value's first bits, up to skipped, end the digit before. */
static void make_digits(struct value_spellings *spellings, const char *digits, int width,
                        ptrdiff_t skipped, struct slice real, struct slice decoy)
{
    struct value_spelling spelling = {.digits = digits};
    ptrdiff_t bit = skipped;
    spelling.flip_before = bits_at(real, bit - width, width) ^ bits_at(decoy, bit - width, width);
    for (; (size_t)(bit + width) <= real.len * 8; bit += width) {
        buffer_add_char(&spelling.text, digits[bits_at(real, bit, width)]);
        buffer_add_char(&spelling.cover, digits[bits_at(decoy, bit, width)]);
    }
    spelling.flip_after = bits_at(real, bit, width) ^ bits_at(decoy, bit, width);
    if (width == 6)
        keep_parts(spellings, &spelling);
    keep(spellings, spelling);
}

void spellings_make(struct value_spellings *spellings, struct slice real, struct slice decoy)
{
    /* A rotated value may differ in length from its decoy, which is then cut or repeated. */
    _cleanup_(buffer_free) struct buffer fitted = {0};
    while (fitted.len < real.len)
        buffer_add(&fitted, decoy.data, MIN(decoy.len, real.len - fitted.len));
    decoy = slice_of_buffer(&fitted);

    for (size_t i = 0; i < ARRAY_SIZE(styles); i++)
        make_escaped(spellings, &styles[i], real, decoy);
    for (ptrdiff_t skipped = 0; skipped < 6; skipped += 2) {
        make_digits(spellings, BASE64_STANDARD, 6, skipped, real, decoy);
        make_digits(spellings, BASE64_URL, 6, skipped, real, decoy);
    }
    make_digits(spellings, DIGITS "abcdef", 4, 0, real, decoy);
    make_digits(spellings, DIGITS "ABCDEF", 4, 0, real, decoy);
}

void spellings_free(struct value_spellings *spellings)
{
    array_each(spelling, spellings)
        spelling_free(spelling);
    array_free(spellings);
}

static void flip(char *digit, const char *digits, uint8_t bits)
{
    const char *found = *digit ? strchr(digits, *digit) : NULL;
    if (found)
        *digit = digits[(found - digits) ^ bits];
}

void spelling_cover(const struct value_spelling *spelling, char *data, size_t len, size_t at)
{
    size_t end = at + spelling_secret(spelling).len;
    memcpy(data + at, spelling->cover.data + spelling->lead, end - at);
    if (spelling->flip_before && at)
        flip(data + at - 1, spelling->digits, spelling->flip_before);
    if (spelling->flip_after && end < len)
        flip(data + end, spelling->digits, spelling->flip_after);
}
