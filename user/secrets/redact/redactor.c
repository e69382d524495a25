/* Chooses which searches each kind of text gets, and writes out what is left. */
#include "base/text.h"
#include "secrets/redact/internal.h"

#define HOSTS_MAX 16384
#define SHOWN_ARGS 128
#define SHOWN_BYTES 8192
#define SHOWN_ARG_BYTES 2048
/* Text past what is shown is searched this far, for a secret that lies across the cut. */
#define MARGIN 1024

struct redactor *redactor_new(struct matcher *matcher, const struct value_filter *filter)
{
    struct redactor *redactor = xalloc(sizeof(*redactor));
    redactor->matcher = matcher;
    redactor->filter = filter;
    redactor->hosts = table_new(HOSTS_MAX, NULL);
    words_init();
    short_values_init(&redactor->short_values);
    short_passwords_init(redactor);
    return redactor;
}

void redactor_free(struct redactor **redactor)
{
    struct redactor *taken = take_ptr(*redactor);
    if (!taken)
        return;
    table_free(&taken->short_password_order);
    short_values_free(&taken->short_passwords);
    short_values_free(&taken->short_values);
    table_free(&taken->vocabulary);
    table_free(&taken->programs);
    table_free(&taken->phrases);
    table_free(&taken->hosts);
    table_free(&taken->hidden_labels);
    free(taken);
}

void redactor_set_rules(struct redactor *redactor, const struct rules *rules)
{
    if (rules == redactor->rules)
        return;
    redactor->rules = rules;
    vocabulary_build(redactor);
    programs_index(redactor);
}

uint64_t redactor_add_value(struct redactor *redactor, const char *value, size_t len)
{
    return len ? short_values_add(&redactor->short_values, (struct slice){value, len}) : 0;
}

void redactor_remove_value(struct redactor *redactor, uint64_t key)
{
    short_values_remove(&redactor->short_values, key);
}

void redaction_write(const struct redaction *redaction, struct slice part, bool stand_ins,
                     struct buffer *out)
{
    const char *flags = redaction->hidden;
    struct redaction own = {part.data, part.len,
                            flags ? (char *)flags + (part.data - redaction->text) : NULL};
    for (size_t start = 0, end; start < own.len; start = end) {
        end = redaction_run_end(&own, start);
        if (!own.hidden || !own.hidden[start])
            text_add_valid(out, own.text + start, end - start);
        else if (!stand_ins || memchr(own.hidden + start, HIDDEN_SECRET, end - start))
            buffer_add_text(out, REDACTED);
        else
            buffer_format(out, STAND_IN "%08x>",
                          (uint32_t)keyed_hash(own.text + start, end - start));
    }
}

/*
 * Hides what could be a secret that is not known. Labelled values are looked for under each layer
 * of escapes. Random words are looked for once all escapes are undone.
 */
static void hide_unknown(const struct redactor *redactor, struct redaction *redaction,
                         enum text_kind kind, unsigned escapes)
{
    if (kind == TEXT_FREE) {
        hide_url_parts(redaction);
        hide_labelled(redactor, redaction);
    }
    struct unescaped_layer layer;
    if (escapes < ESCAPES_MAX && (layer_open(&layer, redaction, ESCAPING_BACKSLASH) ||
                                  layer_open(&layer, redaction, ESCAPING_PERCENT))) {
        hide_unknown(redactor, &layer.redaction, kind, escapes + 1);
        layer_close(&layer, redaction);
        return;
    }
    hide_random_words(redactor, redaction, kind);
    if (kind == TEXT_FREE)
        hide_password_words(redactor, redaction);
}

/*
 * Hides known values and token shapes in a part of the text: one argument of a command line, or
 * else the whole text.
 */
static void hide_in_part(const struct redactor *redactor, struct redaction *redaction,
                         struct slice part, enum text_kind kind)
{
    _cleanup_(redaction_free) struct redaction own = {part.data, part.len, NULL};
    hide_known(redactor, &own, kind);
    hide_shapes(redactor, &own);
    for (size_t i = 0; own.hidden && i < part.len; i++)
        redaction_hide(redaction, (struct slice){part.data + i, own.hidden[i] != 0}, HIDDEN_SECRET);
}

char *redact(const struct redactor *redactor, enum text_kind kind, const char *text, size_t len)
{
    struct slice whole = {text, len};
    if (kind == TEXT_HOST || kind == TEXT_MARKED_HOST)
        return redact_host(redactor, whole, kind == TEXT_MARKED_HOST);

    _cleanup_(redaction_free) struct redaction redaction = {text, len, NULL};
    hide_in_part(redactor, &redaction, whole, kind);
    if (kind != TEXT_PUBLIC)
        hide_unknown(redactor, &redaction, kind, 0);
    if (kind == TEXT_PLACE && redaction.hidden)
        return place_write(redactor->rules, &redaction);
    struct buffer out = {0};
    redaction_write(&redaction, whole, kind != TEXT_FREE, &out);
    return out.len ? buffer_take(&out) : xstrdup("");
}

char *redact_known(const struct redactor *redactor, const char *text)
{
    _cleanup_(redaction_free) struct redaction redaction = {text, strlen(text), NULL};
    hide_known(redactor, &redaction, TEXT_FREE);
    /* A short value may occur inside an earlier "<redacted>", which must stay as it is. */
    for (const char *at = text; redaction.hidden && (at = strstr(at, REDACTED)); at++)
        memset(redaction.hidden + (at - text), 0, strlen(REDACTED));
    if (!redaction.hidden || !memchr(redaction.hidden, HIDDEN_SECRET, redaction.len))
        return NULL;
    struct buffer out = {0};
    redaction_write(&redaction, redaction_text(&redaction), false, &out);
    return buffer_take(&out);
}

/* An argument that goes on past the bytes which are shown ends in an ellipsis. */
static char *show_argument(const struct redactor *redactor, struct redaction *line,
                           struct slice arg)
{
    hide_in_part(redactor, line, arg, TEXT_FREE);
    size_t len = MIN(arg.len, (size_t)(line->text + SHOWN_BYTES - arg.data));
    while (len < arg.len && len && (arg.data[len] & 0xc0) == 0x80)
        len--;
    struct buffer shown = {0};
    redaction_write(line, (struct slice){arg.data, len}, false, &shown);
    if (len < arg.len || shown.len > SHOWN_ARG_BYTES) {
        buffer_truncate(&shown, utf8_prefix_len(buffer_text(&shown), SHOWN_ARG_BYTES));
        buffer_add_text(&shown, "…");
    }
    return shown.len ? buffer_take(&shown) : xstrdup("");
}

void redact_arguments(const struct redactor *redactor, const char *args, size_t len,
                      struct strings *shown)
{
    _cleanup_(redaction_free) struct redaction line = {args, MIN(len, SHOWN_BYTES + MARGIN), NULL};
    hide_unknown(redactor, &line, TEXT_FREE, 0);

    size_t count = 0, left_out = 0;
    for (size_t at = 0; at < len; at += strnlen(args + at, len - at) + 1) {
        if (count++ < SHOWN_ARGS && at < SHOWN_BYTES)
            *array_push(shown) = show_argument(
                redactor, &line, (struct slice){args + at, strnlen(args + at, line.len - at)});
        else
            left_out++;
    }
    if (left_out)
        *array_push(shown) = xformat("<%zu more>", left_out);
}
