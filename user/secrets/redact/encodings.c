/* Finds short values in base64, base32 and hex. The matcher does the same for long ones. */
#include "secrets/redact/known.h"

/* Decoded bytes are decoded further only if they have this much text in a row. */
#define TEXT_MIN 8

/* The value of a digit that holds so many bits, or -1. Base64 may be in either alphabet. */
static inline int digit_value(unsigned bits, char c)
{
    unsigned letter = (c | 0x20) - 'a', digit = c - '0';
    if (bits == 4)
        return digit < 10 ? (int)digit : letter < 6 ? (int)letter + 10 : -1;
    if (bits == 5)
        return letter < 26 ? (int)letter : digit - 2 < 6 ? (int)digit + 24 : -1;
    if (letter < 26)
        return (int)letter + (c >= 'a' ? 26 : 0);
    if (digit < 10)
        return (int)digit + 52;
    return c == '+' || c == '-' ? 62 : c == '/' || c == '_' ? 63 : -1;
}

/* Returns how many bytes it wrote. */
static size_t decode(unsigned bits, struct slice digits, char *out)
{
    uint32_t pending = 0;
    size_t len = 0;
    for (size_t i = 0, count = 0; i < digits.len; i++) {
        pending = pending << bits | digit_value(bits, digits.data[i]);
        if ((count += bits) >= 8)
            out[len++] = (char)(pending >> (count -= 8));
    }
    return len;
}

static bool has_text(const struct redaction *bytes)
{
    size_t run = 0;
    for (size_t i = 0; i < bytes->len && run < TEXT_MIN; i++)
        run = (uint8_t)(bytes->text[i] - ' ') < 95 ? run + 1 : 0;
    return run == TEXT_MIN;
}

/* Tries each alignment, since the encoded text may start anywhere in the run. */
static void search_run(const struct known_search *search, struct redaction *redaction,
                       unsigned bits, struct slice run, char *scratch)
{
    size_t phase = 0;
    do {
        struct slice digits = slice_from(run, phase);
        _cleanup_(redaction_free) struct redaction bytes = {scratch, decode(bits, digits, scratch),
                                                            NULL};
        if (has_text(&bytes))
            search_known_layer(*search, &bytes);
        else
            hide_short_values(search, &bytes);
        for (size_t start = 0, end; bytes.hidden && start < bytes.len; start = end) {
            end = redaction_run_end(&bytes, start);
            struct slice part = {digits.data, MIN(digits.len, howmany(end * 8, bits))};
            if (bytes.hidden[start])
                redaction_hide(redaction, slice_from(part, start * 8 / bits), HIDDEN_SECRET);
        }
    } while (++phase * bits % 8 && (run.len - phase) * bits / 8 >= SHORT_PREFIX);
}

void hide_encoded_values(struct known_search search, struct redaction *redaction)
{
    _cleanup_(buffer_free) struct buffer scratch = {0};
    search.encodings++;
    for (unsigned bits = 4; bits <= 6; bits++) {
        for (size_t start = 0, end = 0; start < redaction->len; start = ++end) {
            while (end < redaction->len && digit_value(bits, redaction->text[end]) >= 0)
                end++;
            if ((end - start) * bits / 8 >= SHORT_PREFIX)
                search_run(&search, redaction, bits,
                           (struct slice){redaction->text + start, end - start},
                           scratch.data ?: buffer_extend(&scratch, redaction->len));
        }
    }
}
