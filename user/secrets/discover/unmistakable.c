#include "secrets/discover/unmistakable.h"

#include <ctype.h>

#include "base/text.h"
#include "protocols/content.h"
#include "protocols/randomness.h"
#include "secrets/discover/guess.h"
#include "secrets/discover/search.h"

#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define ARMOUR "-----"
#define TITLE_MAX 48
#define RUN_MIN 4
#define PERIOD_MAX 16
/* Enough base64 to show how a key begins. */
#define KEY_HEAD 24
/* That much of a key has come within so many bytes of its title, with headers and escapes. */
#define KEY_START_MIN 96
#define KEY_START_MAX 512

/* How many characters are in counts and repeats, such as "aBcDeF", "1234" and "xxxx". */
static size_t count_in_runs(struct slice text)
{
    size_t total = 0;
    for (size_t start = 0, end; start < text.len; start = end) {
        for (end = start + 1; end < text.len; end++) {
            int step = tolower((uint8_t)text.data[end]) - tolower((uint8_t)text.data[end - 1]);
            if (step != 0 && step != 1)
                break;
        }
        total += end - start >= RUN_MIN ? end - start : 0;
    }
    return total;
}

/* Whether a short piece, such as "abc123", is written again and again. */
static bool is_repetition(struct slice text)
{
    for (size_t period = 2; period <= MIN(PERIOD_MAX, text.len / 2); period++) {
        if (!memcmp(text.data, text.data + period, text.len - period))
            return true;
    }
    return false;
}

/* A writer makes up a token from words and runs. Chance spells none of these in a real one. */
static bool is_made_up(struct slice random)
{
    static const char *const words[] = {"example",  "sample", "dummy",  "secret", "token",
                                        "redacted", "holder", "random", "qwerty", "deadbeef"};
    for (size_t at = 0; at < random.len; at++) {
        for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
            struct slice rest = slice_from(random, at);
            if ((*rest.data | 0x20) == *words[i] && slice_skip(&rest, words[i]))
                return true;
        }
    }
    return !is_scannable(random) || is_repetition(random) ||
           2 * count_in_runs(random) >= random.len || !looks_random(random.data, random.len);
}

/* A JWT is left out: servers hand those out all the time, and it does not show whose it is. */
static void search_tokens(const struct search *search, struct slice text)
{
    struct token token;
    for (size_t at = 0; rules_next_token(search->rules, text.data, text.len, at, &token);
         at = token.value.end) {
        struct candidate candidate = {
            .kind = token.kind,
            .value = slice_between(text.data + token.value.start, text.data + token.value.end),
            .random = slice_between(text.data + token.random.start, text.data + token.random.end),
        };
        if (!text_equal(token.kind->kind, "jwt") && !is_made_up(candidate.random))
            search_report(search, &candidate);
    }
}

/* Moves past the next title of a private key, and returns where it started; or NULL. */
static const char *skip_to_key(struct slice *text)
{
    for (const char *start; (start = slice_find(*text, ARMOUR "BEGIN"));) {
        *text = slice_between(start + strlen(ARMOUR), slice_end(*text));
        struct slice title = {text->data, MIN(text->len, TITLE_MAX)};
        title.len = slice_span_not(title, "-\n");
        *text = slice_from(*text, title.len);
        if (slice_find(title, "PRIVATE"))
            return start;
    }
    return NULL;
}

/* Code that handles keys has their titles too, with other code between them. */
static bool starts_like_key(struct slice body)
{
    static const char *const starts[] = {
        "M",                   /* a DER sequence */
        "b3BlbnNzaC1rZXktdjE", /* "openssh-key-v1" */
        "l", "x",              /* an OpenPGP secret key packet, in the old format or the new */
    };
    if (slice_starts(slice_trim(body), "Proc-Type: 4,ENCRYPTED"))
        return true;
    struct slice word = {0};
    for (int line = 0; line < 4 && body.len && word.len < KEY_HEAD; line++) {
        body = slice_from(body, slice_span(body, " \t\r\n\"'`+,"));
        word = (struct slice){body.data, slice_span(body, BASE64)};
        struct slice skipped = slice_cut(&body, '\n');
        if (word.len < KEY_HEAD && !slice_find(skipped, ": ")) /* a header, such as Version */
            return false;
    }
    for (size_t i = 0; word.len >= KEY_HEAD && i < ARRAY_SIZE(starts); i++) {
        if (slice_starts(word, starts[i]))
            return true;
    }
    return false;
}

/* A form spells the spaces of the title as '+'. */
static void report_key(const struct search *search, struct slice body)
{
    _cleanup_(buffer_free) struct buffer key = {0};
    buffer_add_text(&key, ARMOUR "BEGIN PRIVATE KEY" ARMOUR);
    buffer_add(&key, body.data, body.len);
    buffer_add_text(&key, ARMOUR "END");
    scan_private_key(search, slice_of_buffer(&key));
}

/* Documentation leaves the middle of a key out, and puts dots there. */
static void search_keys(const struct search *search, struct slice text)
{
    while (skip_to_key(&text)) {
        const char *end = slice_skip(&text, ARMOUR) ? slice_find(text, ARMOUR) : NULL;
        struct slice body = slice_between(text.data, end ?: text.data);
        bool is_abridged = slice_find(body, "..") || slice_find(body, "\u2026");
        if (body.len <= ARMOURED_KEY_MAX && !is_abridged && starts_like_key(body))
            report_key(search, body);
    }
}

void discover_unmistakable(const struct rules *rules, const char *text, size_t len,
                           finding_handler *handler, void *context)
{
    size_t found = 0;
    const struct search search = {
        .rules = rules, .handler = handler, .context = context, .found = &found, .decoded = true};
    _cleanup_(buffer_free) struct buffer unescaped = {0};
    struct slice plain = content_unescape(&unescaped, text, len) ? slice_of_buffer(&unescaped)
                                                                 : (struct slice){text, len};
    search_tokens(&search, plain);
    search_keys(&search, plain);
}

size_t discover_unfinished_key(const char *text, size_t len)
{
    struct slice rest = slice_from((struct slice){text, len}, len - MIN(len, ARMOURED_KEY_MAX));
    for (const char *start; (start = skip_to_key(&rest));) {
        _cleanup_(buffer_free) struct buffer unescaped = {0};
        struct slice body = slice_from(rest, strlen(ARMOUR));
        if (slice_find(body, ARMOUR))
            continue;
        body.len = MIN(body.len, KEY_START_MAX);
        if (content_unescape(&unescaped, body.data, body.len))
            body = slice_of_buffer(&unescaped);
        if (body.len < KEY_START_MIN || starts_like_key(body))
            return start - text;
    }
    return len;
}

static enum file_format format_of(const char *path)
{
    const char *extension = strrchr(path_basename(path), '.');
    if (text_equal(extension, ".yml"))
        return FORMAT_YAML;
    for (enum file_format format = 0; extension && format < FILE_FORMATS; format++) {
        if (text_equal(extension + 1, file_format_names[format]))
            return format;
    }
    return FORMAT_AUTO;
}

void discover_unlisted_file(const struct rules *rules, const char *path, const char *text,
                            size_t len, finding_handler *handler, void *context)
{
    /* Like a .env file, it says nothing of whose its secrets are. */
    const struct credential_kind anyones = {.ambient = true};
    discover_file(rules, &anyones, &(struct credential_file){.format = format_of(path)}, text, len,
                  NULL, handler, context);
}
