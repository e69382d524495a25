#include "broker/decoy/escapes.h"

#include <ctype.h>

#include "base/array.h"
#include "base/text.h"

/* A shorter value is never taken to be wrapped. */
#define WRAPPED_MIN 32
/* A document within a document doubles each backslash. */
#define BACKSLASHES_MAX 16
#define SPARE_STEPS 256
#define STEPS_PER_BYTE 16

/* One reading of the text, and how far into the text and the value it has led. */
struct match_step {
    size_t text_end, value_end;
    size_t choice; /* which of the readings it was */
};

typedef ARRAY(struct match_step) match_steps;

static struct escape_reading reading_of(size_t len, char c)
{
    return (struct escape_reading){len, {c}, 1};
}

static bool take_hex(struct slice *text, size_t len, uint32_t *number)
{
    struct slice digits = slice_take(text, len);
    *number = 0;
    for (size_t i = 0; i < digits.len; i++)
        *number = *number << 4 | (hex_digit_value(digits.data[i]) & 0xf);
    return digits.len == len && slice_has_only(digits, HEX_DIGITS);
}

static struct escape_reading reading_of_point(size_t len, uint32_t point)
{
    struct escape_reading reading = {.len = len};
    reading.count = utf8_encode(point & 0x1fffff, reading.bytes);
    return reading;
}

/* What follows "\u". JSON writes a character past U+FFFF as two surrogates. */
static bool take_code_point(struct slice *text, uint32_t *point)
{
    uint32_t low;
    if (!take_hex(text, 4, point))
        return false;
    if (*point >> 10 == 0xd800 >> 10 && slice_skip(text, "\\u") && take_hex(text, 4, &low))
        *point = 0x10000 + ((*point & 0x3ff) << 10 | (low & 0x3ff));
    return true;
}

static size_t read_backslashes(struct slice text, struct escape_reading *out)
{
    static const char letters[] = "nrt", controls[] = "\n\r\t";
    size_t run = slice_span((struct slice){text.data, MIN(text.len, BACKSLASHES_MAX)}, "\\");
    size_t count = 0;
    struct slice rest = slice_from(text, run + 1);
    char next = (char)(run < text.len ? text.data[run] : 0);
    uint32_t number;
    if (next == 'u' && take_code_point(&rest, &number))
        out[count++] = reading_of_point(text.len - rest.len, number);
    else if (next == 'x' && take_hex(&rest, 2, &number))
        out[count++] = reading_of(text.len - rest.len, (char)number);
    else if (next && strchr(letters, next))
        out[count++] = reading_of(run + 1, controls[strchr(letters, next) - letters]);
    else if (next && !isalnum((unsigned char)next))
        out[count++] = reading_of(run + 1, next);
    for (size_t len = 2; len <= run; len *= 2)
        out[count++] = reading_of(len, '\\');
    return count;
}

/* XML's "&#38;" and "&#x26;". */
static size_t read_character_reference(struct slice text, struct escape_reading *out)
{
    struct slice rest = slice_from(text, strlen("&#"));
    bool is_hex = slice_skip(&rest, "x");
    struct slice digits = slice_take(&rest, slice_span(rest, is_hex ? HEX_DIGITS : DIGITS));
    if (!digits.len || !slice_skip(&rest, ";"))
        return 0;
    *out = reading_of_point(text.len - rest.len, strtoul(digits.data, NULL, is_hex ? 16 : 10));
    return 1;
}

static size_t read_escapes(struct slice text, struct escape_reading *out)
{
    static const struct {
        const char *spelling;
        char meaning;
    } fixed[] = {
        {"&amp;", '&'},   {"&lt;", '<'},   {"&gt;", '>'},     {"&quot;", '"'},
        {"&apos;", '\''}, {"'\\''", '\''}, {"'\"'\"'", '\''}, {"''", '\''},
        {"\"\"", '"'},    {"$$", '$'},     {"%%", '%'},
    };
    struct slice rest = slice_from(text, 1);
    uint32_t byte;
    if (*text.data == '\\')
        return read_backslashes(text, out);
    if (slice_starts(text, "&#"))
        return read_character_reference(text, out);
    if (*text.data == '%' && take_hex(&rest, 2, &byte)) {
        *out = reading_of(3, (char)byte);
        return 1;
    }
    for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
        if (slice_starts(text, fixed[i].spelling)) {
            *out = reading_of(strlen(fixed[i].spelling), fixed[i].meaning);
            return 1;
        }
    }
    return 0;
}

size_t escapes_read(struct slice text, struct escape_reading readings[READINGS_MAX])
{
    if (!text.len)
        return 0;
    size_t count = escapes_may_start(*text.data) ? read_escapes(text, readings) : 0;
    readings[count] = reading_of(1, *text.data);
    return count + 1;
}

/* Takes the first reading from next->choice on that leads further. Returns false if none does. */
static bool advance(struct slice text, struct slice value, struct match_step *next)
{
    struct escape_reading readings[READINGS_MAX];
    size_t count = escapes_read(slice_from(text, next->text_end), readings);
    struct slice rest = slice_from(value, next->value_end);
    bool may_wrap = value.len >= WRAPPED_MIN && next->value_end;
    for (; next->choice < count; next->choice++) {
        const struct escape_reading *reading = &readings[next->choice];
        bool agrees =
            reading->count <= rest.len && !memcmp(reading->bytes, rest.data, reading->count);
        if (agrees || (may_wrap && isspace((unsigned char)*reading->bytes))) {
            next->text_end += reading->len;
            next->value_end += agrees ? reading->count : 0;
            return true;
        }
    }
    return false;
}

static struct match_step after_last(const match_steps *steps)
{
    struct match_step last = steps->count ? steps->items[steps->count - 1] : (struct match_step){0};
    return (struct match_step){last.text_end, last.value_end, 0};
}

/* A search with backtracking, since "%41" may be one character of the value or three. */
static bool find_steps(struct slice text, struct slice value, match_steps *steps)
{
    struct match_step next = {0};
    for (size_t budget = SPARE_STEPS + STEPS_PER_BYTE * value.len; budget; budget--) {
        if (next.value_end == value.len)
            return true;
        if (advance(text, value, &next)) {
            *array_push(steps) = next;
            next.choice = 0;
            continue;
        }
        if (!steps->count)
            return false;
        size_t tried = steps->items[--steps->count].choice;
        next = after_last(steps);
        next.choice = tried + 1;
    }
    return false;
}

size_t escapes_match(struct slice text, struct slice value)
{
    /* Nearly every call ends here, at a difference that no escape can explain. */
    size_t same = 0;
    while (same < MIN(text.len, value.len) && isalnum((unsigned char)text.data[same]) &&
           text.data[same] == value.data[same])
        same++;
    if (same == value.len)
        return same;
    if (same == text.len || isalnum((unsigned char)text.data[same]))
        return 0;

    match_steps steps = {0};
    size_t len = find_steps(text, value, &steps) ? after_last(&steps).text_end : 0;
    array_free(&steps);
    return len;
}

void escapes_respell(struct slice text, struct slice from, struct slice to, struct buffer *out)
{
    match_steps steps = {0};
    find_steps(text, from, &steps);
    struct match_step last = {0};
    for (size_t i = 0; i < steps.count && to.len; last = steps.items[i++]) {
        size_t count = steps.items[i].value_end - last.value_end;
        struct slice new = slice_take(&to, count);
        if (new.len == count && !memcmp(new.data, from.data + last.value_end, count))
            buffer_add(out, text.data + last.text_end, steps.items[i].text_end - last.text_end);
        else
            buffer_add(out, new.data, new.len);
    }
    buffer_add(out, to.data, to.len);
    array_free(&steps);
}
