#include "secrets/discover/bulk.h"

#include <ctype.h>

#include "base/text.h"
#include "protocols/content.h"
#include "protocols/randomness.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/quoted_key.h"

#define RUN_MIN 4
#define PERIOD_MAX 16
#define WIDE_SAMPLE 16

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

/*
 * Whether a person made the token up for documentation or a test. People use words and runs of
 * characters, which hardly occur in a real token.
 */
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

/*
 * JWTs are skipped: servers hand them out all the time, and a JWT's shape does not show who issued
 * it.
 */
static void search_tokens(const struct search *search, struct slice text)
{
    struct token token;
    for (size_t at = 0; rules_next_token(search->rules, text.data, text.len, at, &token);
         at = token.value.end) {
        struct candidate candidate = candidate_of(&token, text.data);
        if (!text_equal(token.kind->kind, "jwt") && !is_made_up(candidate.random))
            search_report(search, &candidate);
    }
}

/* Windows saves text as UTF-16. Its ASCII characters have a NUL between each and the next. */
static bool is_wide(struct slice text)
{
    if (text.len < WIDE_SAMPLE)
        return false;
    const char *sample = text.data + (text.len - WIDE_SAMPLE) / 2;
    for (size_t i = 1; i < WIDE_SAMPLE; i++) {
        if (!sample[i] == !sample[i - 1])
            return false;
    }
    return true;
}

static struct slice narrow(struct slice text, struct buffer *out)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i])
            buffer_add_char(out, text.data[i]);
    }
    return slice_of_buffer(out);
}

void discover_bulk(const struct rules *rules, const char *text, size_t len,
                   finding_handler *handler, void *context)
{
    size_t found = 0;
    const struct search search = {
        .rules = rules, .handler = handler, .context = context, .found = &found, .decoded = true};
    _cleanup_(buffer_free) struct buffer narrowed = {0}, unescaped = {0};
    struct slice plain = {text, len};
    if (is_wide(plain))
        plain = narrow(plain, &narrowed);
    if (content_unescape(&unescaped, plain.data, plain.len))
        plain = slice_of_buffer(&unescaped);
    search_tokens(&search, plain);
    search_quoted_keys(&search, plain);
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
    /* An unlisted file has no kind. Like a .env file, it says nothing of whose its secrets are. */
    const struct credential_kind anyones = {.ambient = true};
    discover_file(rules, &anyones, &(struct credential_file){.format = format_of(path)}, text, len,
                  NULL, handler, context);
}
