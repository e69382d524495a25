/* Hides the values that are known, whole or in pieces, and those that have a known shape. */
#include "secrets/redact/known.h"
#include "base/text.h"
#include "secrets/discover.h"
#include "secrets/discover/heuristics.h"

/* A word of this length that is part of a known value is a piece of it, not a coincidence. */
#define PIECE_MIN 10
#define ENCODINGS_MAX 2

static bool is_word_char(char c)
{
    return is_letter_or_digit(c) || c == '+' || c == '_' || c == '-' || c == '%';
}

/*
 * Hides a match. An encoded value shares its first and last digits with the bytes around it, so the
 * word around the match is hidden too.
 */
static void hide_match(const struct value_match *match, void *context)
{
    struct redaction *redaction = context;
    size_t start = match->start, end = match->end;
    for (int i = 0; i < MATCH_LEN && !text_equal(match->encoding, "plain"); i++) {
        start -= start && is_word_char(redaction->text[start - 1]);
        end += end < redaction->len && is_word_char(redaction->text[end]);
    }
    redaction_hide(redaction, (struct slice){redaction->text + start, end - start}, HIDDEN_SECRET);
}

/* A word in lower case, or a host's name. */
static bool is_plain_word(struct slice text)
{
    const char *dot = memrchr(text.data, '.', text.len);
    size_t labels = dot ? (size_t)(dot + 1 - text.data) : 0;
    return slice_has_only((struct slice){text.data, labels}, LOWER DIGITS "-.") &&
           slice_has_only(slice_from(text, labels), LOWER);
}

/*
 * Whether a short value's occurrence is only chance. A password such as "postgres" also names
 * programs and hosts. Showing it there gives nothing away, and hiding it would stop an expected
 * reader or a home from matching.
 */
static bool is_coincidence(const struct known_search *search, struct slice text, struct slice value)
{
    if (search->encodings)
        return value.len < SHORT_PREFIX;
    if (search->kind == TEXT_FREE)
        return false;
    if (value.len < SHORT_PREFIX ||
        (slice_has_only(value, LOWER DIGITS) && vocabulary_has(search->redactor, value)))
        return true;
    /* A test's database often has its host's name for a password. */
    if (search->kind == TEXT_HOST && value.len == slice_span_not(text, ":") && is_words(value))
        return true;
    if (!is_plain_word(value) || is_gibberish(value))
        return false;
    bool in_longer_word =
        (value.data > text.data && isalpha((uint8_t)value.data[-1])) ||
        (slice_end(value) < slice_end(text) && isalpha((uint8_t)*slice_end(value)));
    return search->kind == TEXT_HOST || in_longer_word;
}

static void hide_values_of(const struct known_search *search, struct redaction *redaction,
                           const struct short_values *values)
{
    struct slice text = redaction_text(redaction);
    for (size_t at = 0; values->lengths && at < text.len; at++) {
        struct slice value = {text.data + at, short_value_at(values, text, at, false)};
        if (value.len && !is_coincidence(search, text, value))
            redaction_hide(redaction, value, HIDDEN_SECRET);
        at += value.len / 2; /* values may overlap, and a long one must not be searched anew */
    }
}

void hide_short_values(const struct known_search *search, struct redaction *redaction)
{
    hide_values_of(search, redaction, &search->redactor->short_values);
    hide_values_of(search, redaction, &search->redactor->short_passwords);
}

struct match_search {
    const struct known_search *search;
    struct redaction *redaction;
};

static void on_match(const struct value_match *match, void *context)
{
    const struct match_search *found = context;
    struct slice text = redaction_text(found->redaction);
    struct slice value = {text.data + match->start, match->end - match->start};
    if (!match->is_short || !is_coincidence(found->search, text, value))
        hide_match(match, found->redaction);
}

void search_known_layer(struct known_search search, struct redaction *redaction)
{
    const struct redactor *redactor = search.redactor;
    bool any_short =
        table_count(redactor->short_values.hashes) || table_count(redactor->short_password_order);
    enum match_mode mode = search.kind == TEXT_HOST ? MATCH_NAME : MATCH_THOROUGH;
    if (!search.encodings) /* the matcher decodes by itself, but knows no shell's escapes */
        matcher_find(redactor->matcher, redaction->text, redaction->len,
                     search.kind == TEXT_NAME ? MATCH_BULK : mode, on_match,
                     &(struct match_search){&search, redaction});
    if (any_short)
        hide_short_values(&search, redaction);
    if (any_short && search.encodings < ENCODINGS_MAX)
        hide_encoded_values(search, redaction);

    struct unescaped_layer layer;
    search.escapes++;
    for (enum escaping kind = 0; kind < ESCAPINGS && search.escapes <= ESCAPES_MAX; kind++) {
        if (layer_open(&layer, redaction, kind)) {
            search_known_layer(search, &layer.redaction);
            layer_close(&layer, redaction);
        }
    }
}

static bool is_piece(const struct value_filter *filter, struct slice word)
{
    for (size_t at = 0; at + FILTER_GRAM <= word.len; at++) {
        if (!filter_has(filter, word.data + at))
            return false;
    }
    return true;
}

/*
 * Hides pieces of known values, so that a secret which is sent a few characters at a time cannot be
 * put together from a trace.
 */
static void hide_pieces(const struct redactor *redactor, struct redaction *redaction)
{
    for (size_t start = 0, end = 0; start < redaction->len; start = ++end) {
        while (end < redaction->len && is_word_char(redaction->text[end]))
            end++;
        struct slice word = {redaction->text + start, end - start};
        if (word.len >= PIECE_MIN && is_piece(redactor->filter, word) &&
            !vocabulary_has(redactor, word))
            redaction_hide(redaction, word, HIDDEN_SECRET);
    }
}

void hide_known(const struct redactor *redactor, struct redaction *redaction, enum text_kind kind)
{
    search_known_layer((struct known_search){redactor, kind, 0, 0}, redaction);
    hide_pieces(redactor, redaction);
}

void redaction_find_known(const struct redactor *redactor, struct redaction *redaction)
{
    struct slice text = redaction_text(redaction);
    matcher_find(redactor->matcher, text.data, text.len, MATCH_BULK, hide_match, redaction);
    for (size_t at = 0; redactor->short_values.lengths && at < text.len; at++) {
        struct slice value = {text.data + at,
                              short_value_at(&redactor->short_values, text, at, true)};
        if (value.len >= SHORT_PREFIX && !is_plain_word(value))
            redaction_hide(redaction, value, HIDDEN_SECRET);
        at += value.len / 2;
    }
}

/* A webhook's URL is a secret as a whole, but its host is none. */
static struct slice without_host(struct slice secret)
{
    struct slice rest = secret;
    slice_skip(&rest, "https://");
    struct slice host = slice_cut(&rest, '/');
    return rest.len && slice_has_any(host, ".") && is_plain_word(host) ? rest : secret;
}

static void hide_finding(const struct finding *finding, void *context)
{
    struct redaction *redaction = context;
    struct slice raw = {finding->raw, finding->raw_len};
    redaction_hide(redaction, raw.data ? without_host(raw) : redaction_text(redaction),
                   HIDDEN_SECRET);
}

void hide_shapes(const struct redactor *redactor, struct redaction *redaction)
{
    discover_text(redactor->rules, redaction->text, redaction->len, hide_finding, redaction);
}
