#include "broker/decoy/rewrite.h"

#include <ctype.h>
#include <limits.h>
#include <sodium.h>

#include "broker/decoy/escapes.h"

#define DEPTH_MAX 8
#define BASE64_MIN 8
#define WRAPPED_LINE_MIN 60
/* A shorter value is not looked for at the end of a word either, as a password after "-p" is. */
#define GLUED_MIN 4
/* Starts the five bytes that stand for a UTF-16 unit which one byte cannot hold. */
#define WIDE_MARK 0xff

/* The substitutions, in one list for each first byte. A link is an index plus one. */
struct rewriter {
    struct substitutions *substitutions;
    size_t first[UCHAR_MAX + 1];
    size_t *next;
};

struct found_value {
    struct substitution *of;
    size_t len;
};

/* A run of base64 in a text. */
struct base64_run {
    struct buffer digits; /* without escapes and line breaks */
    size_t last_line;     /* where the last line starts among the digits */
    size_t len;           /* in the text */
};

static void rewrite_layer(const struct rewriter *rewriter, struct slice text, size_t depth,
                          struct buffer *out);

static bool is_within_word(struct slice text, size_t at, size_t len)
{
    return (at + len < text.len && isalnum((unsigned char)text.data[at + len])) ||
           (at && len < GLUED_MIN && isalnum((unsigned char)text.data[at - 1]));
}

static struct found_value find_longest(const struct rewriter *rewriter, struct slice text,
                                       size_t at)
{
    struct slice rest = slice_from(text, at);
    struct escape_reading readings[READINGS_MAX];
    struct found_value best = {0};
    for (size_t i = escapes_read(rest, readings); i--;) {
        size_t link = rewriter->first[(unsigned char)*readings[i].bytes];
        for (; link; link = rewriter->next[link - 1]) {
            struct substitution *substitution = &rewriter->substitutions->items[link - 1];
            size_t len = escapes_match(rest, substitution->from);
            if (len > best.len && !(substitution->is_word && is_within_word(text, at, len)))
                best = (struct found_value){substitution, len};
        }
    }
    return best;
}

static void replace_spellings(const struct rewriter *rewriter, struct slice text,
                              struct buffer *out)
{
    size_t copied = 0;
    for (size_t at = 0; at < text.len;) {
        if (!rewriter->first[(unsigned char)text.data[at]] && !escapes_may_start(text.data[at])) {
            at++;
            continue;
        }
        struct found_value found = find_longest(rewriter, text, at);
        size_t number = found.of ? found.of->seen++ : 0;
        if (found.of && (number >= SPARED_MAX || !(found.of->spared >> number & 1))) {
            buffer_add(out, text.data + copied, at - copied);
            escapes_respell(slice_from(text, at), found.of->from, found.of->to, out);
            copied = at + found.len;
        }
        at += found.len ?: 1;
    }
    buffer_add(out, text.data + copied, text.len - copied);
}

static bool is_base64_digit(char c)
{
    return isalnum((unsigned char)c) || c == '+' || c == '/' || c == '-' || c == '_';
}

/* Reads the run at the start of the text. If there is none, its len passes one character. */
static void read_run(struct slice text, struct base64_run *run)
{
    struct escape_reading readings[READINGS_MAX];
    bool is_padded = false, is_at_break = false;
    buffer_truncate(&run->digits, 0);
    run->last_line = run->len = 0;
    for (size_t at = 0; escapes_read(slice_from(text, at), readings); at += readings->len) {
        char c = *readings->bytes;
        size_t line = run->digits.len - run->last_line;
        if (isspace((unsigned char)c) && line >= WRAPPED_LINE_MIN && line % 4 == 0 && !is_padded) {
            is_at_break = true;
            continue;
        }
        if (c == '=' ? run->digits.len % 4 < 2 : is_padded || !is_base64_digit(c)) {
            run->len = run->len ?: readings->len;
            return;
        }
        run->last_line = is_at_break ? run->digits.len : run->last_line;
        is_at_break = false;
        is_padded = c == '=';
        buffer_add_char(&run->digits, c);
        run->len = at + readings->len;
    }
}

static bool is_utf16(struct slice text)
{
    return text.len % 2 == 0 && (slice_starts(text, "\xff\xfe") || slice_starts(text, "\xfe\xff"));
}

static bool decode_text(struct slice digits, struct buffer *out)
{
    buffer_truncate(out, 0);
    return digits.len >= BASE64_MIN && slice_decode_base64(digits, out) &&
           (slice_is_text(slice_of_buffer(out)) || is_utf16(slice_of_buffer(out)));
}

static void encode_like(struct slice model, struct slice bytes, struct buffer *out)
{
    bool is_url = slice_has_any(model, "-_"), is_padded = model.len % 4 == 0;
    int variant = is_url ? sodium_base64_VARIANT_URLSAFE_NO_PADDING
                         : sodium_base64_VARIANT_ORIGINAL_NO_PADDING;
    slice_encode_base64(bytes, variant, out);
    while (is_padded && out->len % 4)
        buffer_add_char(out, '=');
}

static bool is_same(struct slice text, const struct buffer *other)
{
    return text.len == other->len && (!text.len || !memcmp(text.data, other->data, text.len));
}

/* Sets the digits that are to go. Returns false if the run holds nothing to replace. */
static bool rewrite_run(const struct rewriter *rewriter, const struct base64_run *run, size_t depth,
                        struct slice *old, struct buffer *new)
{
    _cleanup_(buffer_free) struct buffer decoded = {0}, changed = {0};
    *old = slice_of_buffer(&run->digits);
    /* What seemed to be the last line may be the word that follows. */
    if (!decode_text(*old, &decoded))
        old->len = run->last_line;
    if (old->len < run->digits.len && !decode_text(*old, &decoded))
        return false;
    rewrite_layer(rewriter, slice_of_buffer(&decoded), depth + 1, &changed);
    if (is_same(slice_of_buffer(&decoded), &changed))
        return false;
    encode_like(*old, slice_of_buffer(&changed), new);
    return true;
}

/* The length of a start that holds no escape, and no word which is long enough to be decoded. */
static size_t skip_short_words(struct slice text)
{
    size_t word = 0;
    for (size_t at = 0; at < text.len; at++) {
        char c = text.data[at];
        if (at - word >= BASE64_MIN || c == '\\' || c == '%' || c == '&' || c == '=')
            return word;
        word = is_base64_digit(c) ? word : at + 1;
    }
    return word;
}

static void replace_in_base64(const struct rewriter *rewriter, struct slice text, size_t depth,
                              struct buffer *out)
{
    struct base64_run run = {0};
    while (text.len) {
        _cleanup_(buffer_free) struct buffer new = {0};
        struct slice old, plain = slice_take(&text, skip_short_words(text));
        buffer_add(out, plain.data, plain.len);
        read_run(text, &run);
        bool changes =
            run.digits.len >= BASE64_MIN && rewrite_run(rewriter, &run, depth, &old, &new);
        size_t len = changes ? escapes_match(text, old) : 0;
        if (len)
            escapes_respell(text, old, slice_of_buffer(&new), out);
        else
            buffer_add(out, text.data, run.len);
        text = slice_from(text, len ?: run.len);
    }
    buffer_free(&run.digits);
}

/* Discovery reads UTF-16 by the low byte of each unit. So does this, and loses no other unit. */
static void narrow(struct slice text, bool is_big_endian, struct buffer *out)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    for (size_t i = 0; i < text.len; i += 2) {
        unsigned unit = bytes[i + !is_big_endian] << 8 | bytes[i + is_big_endian];
        buffer_add_char(out, (char)MIN(unit, WIDE_MARK));
        for (int shift = 12; unit >= WIDE_MARK && shift >= 0; shift -= 4)
            buffer_add_char(out, (char)(0x80 | (unit >> shift & 0xf)));
    }
}

static void widen(struct slice text, bool is_big_endian, struct buffer *out)
{
    while (text.len) {
        unsigned unit = (uint8_t)*slice_take(&text, 1).data;
        struct slice nibbles = slice_take(&text, unit == WIDE_MARK ? 4 : 0);
        for (size_t i = 0; i < nibbles.len; i++)
            unit = unit << 4 | (nibbles.data[i] & 0xf);
        char *pair = buffer_extend(out, 2);
        pair[is_big_endian] = (char)unit;
        pair[!is_big_endian] = (char)(unit >> 8);
    }
}

static void rewrite_bytes(const struct rewriter *rewriter, struct slice text, size_t depth,
                          struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer spelled = {0};
    replace_spellings(rewriter, text, depth < DEPTH_MAX ? &spelled : out);
    replace_in_base64(rewriter, slice_of_buffer(&spelled), depth, out);
}

static void rewrite_layer(const struct rewriter *rewriter, struct slice text, size_t depth,
                          struct buffer *out)
{
    if (!is_utf16(text)) {
        rewrite_bytes(rewriter, text, depth, out);
        return;
    }
    _cleanup_(buffer_free) struct buffer before = {0}, after = {0};
    bool is_big_endian = slice_starts(text, "\xfe");
    narrow(text, is_big_endian, &before);
    rewrite_bytes(rewriter, slice_of_buffer(&before), depth, &after);
    widen(slice_of_buffer(&after), is_big_endian, out);
}

bool rewrite_text(struct slice text, struct substitutions *substitutions, struct buffer *out)
{
    _cleanup_free_ size_t *next = xrealloc(NULL, substitutions->count + 1, sizeof(*next));
    struct rewriter rewriter = {.substitutions = substitutions, .next = next};
    for (size_t i = 0; i < substitutions->count; i++) {
        size_t *first = &rewriter.first[(unsigned char)*substitutions->items[i].from.data];
        next[i] = *first;
        *first = i + 1;
        substitutions->items[i].seen = 0;
    }
    buffer_truncate(out, 0);
    rewrite_layer(&rewriter, text, 0, out);
    return !is_same(text, out);
}
