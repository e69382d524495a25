#include "secrets/match/forms.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/slice.h"
#include "base/text.h"
#include "secrets/matcher.h"

#define STEPS_MAX 3
#define DENSE FILTER_RUN

/*
 * How many characters of a long value are encoded. A chain of encodings has many alignments, which
 * would fill the filter, so it covers less.
 */
enum form_coverage {
    COVER_START = 64,
    COVER_FAR = 256,
    COVER_ALL = MATCH_VALUE_MAX,
};

static const char *const hex_digits[] = {DIGITS "abcdef", DIGITS "ABCDEF"};

/*
 * One encoding. A variant that gives the same text as the one before it is skipped, so variants
 * that are often equal are numbered next to each other.
 */
struct encoder {
    void (*encode)(struct buffer *out, const char *text, size_t len, unsigned variant);
    unsigned variants;
};

/* The first skip bits share a digit with whatever came before the text. */
static void encode_radix(struct buffer *out, const char *text, size_t len, const char *alphabet,
                         int bits, int skip)
{
    char *digit = buffer_extend(out, (len * 8 - skip) / bits);
    unsigned held = 0;
    int count = -skip;
    for (size_t i = 0; i < len; i++) {
        held = held << 8 | (u8)text[i];
        for (count += 8; count >= bits; count -= bits)
            *digit++ = alphabet[held >> (count - bits) & ((1U << bits) - 1)];
    }
}

static void encode_base64(struct buffer *out, const char *text, size_t len, unsigned variant)
{
    const char *alphabet = variant % 2 ? UPPER LOWER DIGITS "-_" : UPPER LOWER DIGITS "+/";
    encode_radix(out, text, len, alphabet, 6, variant / 2 * 2);
}

static void encode_base32(struct buffer *out, const char *text, size_t len, unsigned variant)
{
    encode_radix(out, text, len, UPPER "234567", 5, variant);
}

static void encode_hex(struct buffer *out, const char *text, size_t len, unsigned variant)
{
    encode_radix(out, text, len, hex_digits[variant], 4, 0);
}

static void add_escape(struct buffer *out, const char *prefix, u8 byte, bool upper)
{
    buffer_add_text(out, prefix);
    char *digits = buffer_extend(out, 2);
    digits[0] = hex_digits[upper][byte >> 4];
    digits[1] = hex_digits[upper][byte & 15];
}

static void encode_every_byte(struct buffer *out, const char *text, size_t len, unsigned variant)
{
    static const char *const prefixes[] = {" ", "%", "\\u00"};
    for (size_t i = 0; i < len; i++)
        add_escape(out, prefixes[variant], text[i], false);
}

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static void encode_percent(struct buffer *out, const char *text, size_t len, unsigned variant)
{
    static const struct {
        const char *kept;
        bool plus;
    } styles[] = {
        {.kept = "-._~"},
        {.kept = "-._~!*'()"}, /* encodeURIComponent() */
        {.kept = "-._~", .plus = true},
        {.kept = "-._*", .plus = true}, /* browsers' forms */
        {.kept = "-._~/"},              /* Python's quote() */
        {.kept = ""},
    };
    for (size_t i = 0; i < len; i++) {
        if (isalnum((u8)text[i]) || is_among(text[i], styles[variant].kept))
            buffer_add_char(out, text[i]);
        else if (text[i] == ' ' && styles[variant].plus)
            buffer_add_char(out, '+');
        else
            add_escape(out, "%", text[i], true);
    }
}

static void encode_json(struct buffer *out, const char *text, size_t len, unsigned variant)
{
    static const char specials[] = "\"\\\n\r\t/", letters[] = "\"\\nrt/";
    static const struct {
        const char *numbered;
        bool upper, slash;
    } styles[] = {
        {.numbered = ""},
        {.numbered = "<>&"},                     /* Go */
        {.numbered = "<>&='"},                   /* Gson */
        {.numbered = "<>&+'\"`", .upper = true}, /* .NET */
        {.numbered = "", .slash = true},         /* PHP */
    };
    for (size_t i = 0; i < len; i++) {
        if (is_among(text[i], styles[variant].numbered)) {
            add_escape(out, "\\u00", text[i], styles[variant].upper);
        } else if (is_among(text[i], specials) && (text[i] != '/' || styles[variant].slash)) {
            buffer_add_char(out, '\\');
            buffer_add_char(out, letters[strchr(specials, text[i]) - specials]);
        } else {
            buffer_add_char(out, text[i]);
        }
    }
}

static void encode_reversed(struct buffer *out, const char *text, size_t len,
                            _unused_ unsigned variant)
{
    char *backwards = buffer_extend(out, len);
    for (size_t i = 0; i < len; i++)
        backwards[i] = text[len - 1 - i];
}

/* The last NUL is left out, so that one form matches both byte orders. */
static void encode_utf16(struct buffer *out, const char *text, size_t len,
                         _unused_ unsigned variant)
{
    char *wide = memset(buffer_extend(out, 2 * len - 1), 0, 2 * len - 1);
    for (size_t i = 0; i < len; i++)
        wide[2 * i] = text[i];
}

static const struct encoder base64 = {encode_base64, 6}, base32 = {encode_base32, 5},
                            hex = {encode_hex, 1}, either_hex = {encode_hex, 2},
                            every_byte = {encode_every_byte, 3}, percent = {encode_percent, 6},
                            json = {encode_json, 5}, reversed = {encode_reversed, 1},
                            utf16 = {encode_utf16, 1};

/*
 * The chains of encodings that the filter knows. The filter ignores letter case and takes a NUL for
 * a space, so an outermost step needs no variants for those. A period must be at most the length of
 * MATCH_LEN characters in that form, less 14, so that any match holds a whole run of grams.
 */
static const struct encoding_chain {
    const struct encoder *steps[STEPS_MAX]; /* innermost first */
    size_t period;
    enum form_coverage coverage;
} chains[] = {
    {{NULL}, DENSE, COVER_ALL},
    {{&base64}, DENSE, COVER_ALL},
    {{&hex}, DENSE, COVER_ALL},
    {{&percent}, DENSE, COVER_ALL},
    {{&json}, DENSE, COVER_ALL},
    {{&reversed}, DENSE, COVER_FAR},
    {{&base32}, DENSE, COVER_FAR},
    {{&utf16}, 16, COVER_FAR},
    {{&every_byte}, 24, COVER_FAR},
    {{&base64, &base64}, DENSE, COVER_START},
    {{&base64, &base64, &base64}, 18, COVER_START},
    {{&base64, &hex}, 24, COVER_START},
    {{&either_hex, &base64}, 24, COVER_START},
    {{&either_hex, &hex}, 32, COVER_START},
    {{&base64, &reversed}, DENSE, COVER_START},
    {{&reversed, &base64}, DENSE, COVER_START},
    {{&hex, &reversed}, 16, COVER_START},
    {{&reversed, &hex}, 16, COVER_START},
    {{&base64, &percent}, DENSE, COVER_START},
    {{&base64, &json}, DENSE, COVER_START},
    {{&percent, &base64}, DENSE, COVER_START},
    {{&json, &base64}, DENSE, COVER_START},
    {{&utf16, &base64}, 24, COVER_START},
};

struct expansion {
    const struct encoding_chain *chain;
    struct buffer forms[STEPS_MAX][2]; /* each step's latest variant, and the one before */
    form_handler *handler;
    void *context;
};

static bool holds(const struct buffer *buffer, const char *text, size_t len)
{
    return buffer->len == len && memcmp(buffer_text(buffer), text, len) == 0;
}

static void expand(struct expansion *expansion, size_t depth, const char *text, size_t len)
{
    const struct encoder *step = depth < STEPS_MAX ? expansion->chain->steps[depth] : NULL;
    if (!step) {
        expansion->handler(text, len, expansion->chain->period, expansion->context);
        return;
    }
    for (unsigned variant = 0; variant < step->variants; variant++) {
        struct buffer *form = &expansion->forms[depth][variant % 2];
        const struct buffer *previous = &expansion->forms[depth][(variant + 1) % 2];
        buffer_truncate(form, 0);
        step->encode(form, text, len, variant);
        if (!holds(form, text, len) && !(variant && holds(previous, form->data, form->len)))
            expand(expansion, depth + 1, form->data, form->len);
    }
}

static bool is_in_set(const struct encoding_chain *chain, enum form_set set)
{
    if (set == FORMS_COMMONEST)
        return chain->coverage == COVER_ALL;
    return set == FORMS_ALL || !chain->steps[1];
}

void forms_each(const char *value, size_t len, enum form_set set, form_handler *handler,
                void *context)
{
    struct expansion expansion = {.handler = handler, .context = context};
    for (size_t i = 0; i < ARRAY_SIZE(chains); i++) {
        expansion.chain = &chains[i];
        size_t coverage = set == FORMS_COMMONEST ? COVER_START : chains[i].coverage;
        if (is_in_set(&chains[i], set))
            expand(&expansion, 0, value, MIN(len, coverage));
    }
    for (size_t depth = 0; depth < STEPS_MAX; depth++) {
        buffer_free(&expansion.forms[depth][0]);
        buffer_free(&expansion.forms[depth][1]);
    }
}
