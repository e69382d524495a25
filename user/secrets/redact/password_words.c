/* Hides words that are made up as passwords are: by people, or by a generator that uses symbols. */
#include "secrets/discover/heuristics.h"
#include "secrets/redact/internal.h"

#define PASSWORD_MIN 8
#define RANDOM_CASE_LETTERS_MIN 5
#define WORD_LETTERS_MIN 3
#define PASSWORD_SYMBOLS "!#%^&*?$"

/* The length of the word that letters start with: "word", "Word", or the "HTTP" of "HTTPServer". */
static size_t word_len(struct slice text)
{
    size_t capitals = slice_span(text, UPPER),
           small = slice_span(slice_from(text, capitals), LOWER);
    return capitals > 1 ? capitals - (small > 0) : capitals + small;
}

bool has_random_case(struct slice word)
{
    if (!slice_has_any(word, LOWER) || !slice_has_any(word, UPPER))
        return false;
    size_t letters = 0, in_words = 0;
    for (size_t len; word.len; word = slice_from(word, len ?: 1)) {
        len = word_len(word);
        letters += len;
        /* Chance makes many words of three letters. */
        if (len >= WORD_LETTERS_MIN && is_pronounceable((struct slice){word.data, len}))
            in_words += len - (len == WORD_LETTERS_MIN);
    }
    return letters >= RANDOM_CASE_LETTERS_MIN && in_words * 5 < letters * 2;
}

/*
 * Whether the word has the mix of characters that password policies ask for, as "Summer2024!" does,
 * and is no path, option or variable.
 */
static bool meets_password_rules(struct slice word)
{
    bool lower = slice_has_any(word, LOWER), upper = slice_has_any(word, UPPER);
    if (word.len < PASSWORD_MIN || !(lower || upper) || is_nul_or(*word.data, "-+$%") ||
        slice_has_any(word, "/"))
        return false;
    if (slice_has_any(word, ".") || !slice_has_any(word, DIGITS))
        return lower && upper && slice_has_any(word, "!") && slice_has_any(word, DIGITS "@#$");
    return slice_has_any(word, PASSWORD_SYMBOLS) || (lower && upper && !slice_has_any(word, "-_"));
}

/*
 * Whether a part of the word is already hidden as a secret. The rest is then the secret's label or
 * user name, and stays visible.
 */
static bool has_known_part(const struct redaction *redaction, struct slice word)
{
    return redaction->hidden &&
           memchr(redaction->hidden + (word.data - redaction->text), HIDDEN_SECRET, word.len);
}

static void hide_made_up_words(const struct redactor *redactor, struct redaction *redaction)
{
    struct slice word;
    for (struct slice text = redaction_text(redaction); text.len;
         text = slice_from(text, word.len + 1)) {
        word = (struct slice){text.data, slice_span_not(text, BORDERS)};
        bool is_name = slice_span(slice_from(text, word.len), "(={");
        struct slice value = slice_from(word, slice_starts(word, "-p") ? 2 : 0);
        if (!is_name && !has_known_part(redaction, value) && meets_password_rules(value) &&
            (slice_has_any(value, PASSWORD_SYMBOLS "@") || !vocabulary_has(redactor, value)))
            redaction_hide(redaction, value, HIDDEN_GUESS);
    }
}

static size_t shown_letters(const struct redaction *redaction, struct slice word)
{
    size_t count = 0;
    for (const char *at = word.data; at < slice_end(word); at++)
        count += isalpha((uint8_t)*at) &&
                 !(redaction->hidden && redaction->hidden[at - redaction->text]);
    return count;
}

/*
 * Hides generated passwords, by their random letter case. Options, paths, URLs and date formats are
 * skipped: hide_random_words() tests their parts.
 */
static void hide_generated_words(const struct redactor *redactor, struct redaction *redaction)
{
    struct slice word;
    for (struct slice text = redaction_text(redaction); text.len;
         text = slice_from(text, word.len + 1)) {
        word = (struct slice){text.data, slice_span_not(text, " \t\r\n")};
        struct slice inner = slice_unquote(word);
        bool is_option = slice_starts(inner, "--") ||
                         (slice_starts(inner, "-") && !slice_has_any(inner, PASSWORD_SYMBOLS));
        bool is_code = slice_find(inner, "${") || slice_find(inner, "$(") ||
                       slice_find(inner, "=\"") || slice_find(inner, "%m");
        if (inner.len >= PASSWORD_MIN && !has_known_part(redaction, inner) && !is_option &&
            !is_code && !is_path(inner) && !slice_find(inner, "://") && has_random_case(inner) &&
            shown_letters(redaction, inner) >= WORD_LETTERS_MIN && !vocabulary_has(redactor, inner))
            redaction_hide(redaction, inner, HIDDEN_GUESS);
    }
}

void hide_password_words(const struct redactor *redactor, struct redaction *redaction)
{
    hide_made_up_words(redactor, redaction);
    hide_generated_words(redactor, redaction);
}
