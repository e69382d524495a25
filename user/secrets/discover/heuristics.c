#include "secrets/discover/heuristics.h"

#include <ctype.h>

#include "protocols/randomness.h"
#include "secrets/discover.h"
#include "secrets/matcher.h"

/* How many characters must be left once common words, repeats and runs are taken out. */
#define MIN_UNPREDICTABLE 6
#define MIN_UNPREDICTABLE_WHOLE 4
#define MIN_DISTINCT 5
#define MIN_MIXED_BLOB 20
#define MIN_PLAIN_BLOB 26
#define LONG_BLOB 40

static const char *const common_words[] = {
    "password", "passw0rd", "passwd",  "secret",  "token",   "changeme", "change",   "example",
    "default",  "admin",    "letmein", "welcome", "qwerty",  "super",    "postgres", "mysql",
    "root",     "develop",  "local",   "test",    "dummy",   "sample",   "insecure", "production",
    "your",     "here",     "this",    "please",  "replace", "api",      "key",      "dev",
};

static size_t count_distinct(struct slice value)
{
    bool seen[256] = {0};
    size_t count = 0;
    for (size_t i = 0; i < value.len; i++) {
        count += !seen[(unsigned char)value.data[i]];
        seen[(unsigned char)value.data[i]] = true;
    }
    return count;
}

/*
 * Whether the value is a name in the brackets of a template, a shell or a log, such as "${TOKEN}"
 * or "<token>".
 */
static bool is_wrapped(struct slice value)
{
    static const char *const brackets[][2] = {
        {"${", "}"}, {"$(", ")"},  {"{{", "}}"},   {"#{", "}"},     {"%(", ")s"},
        {"<", ">"},  {"__", "__"}, {"{env:", "}"}, {"{file:", "}"}, {"[REDACTED", "]"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(brackets); i++) {
        size_t len = strlen(brackets[i][1]);
        if (slice_starts(value, brackets[i][0]) &&
            slice_starts(slice_from(value, value.len - len), brackets[i][1]))
            return *value.data == '$' || !looks_random(value.data, value.len);
    }
    return value.len > 2 && strchr("[({@%", *value.data) &&
           strchr("])}@%", value.data[value.len - 1]) &&
           is_words((struct slice){value.data + 1, value.len - 2});
}

static bool names_a_variable(struct slice value)
{
    if (!slice_skip(&value, "$"))
        return false;
    return slice_has_only(value, UPPER DIGITS "_") ||
           (slice_has_only(value, LOWER "_") && is_words(value));
}

/*
 * Whether the secret part was left out or masked, as in "ghp_****", "sk-xxxxxxxx", "sk-..." and
 * "prod-${TOKEN}".
 */
static bool has_blank(struct slice value)
{
    static const char *const blanks[] = {"***",          "xxxx", "XXXX", "...",
                                         "\xe2\x80\xa2", "${",   "$(",   "{{"};
    for (size_t i = 0; i < ARRAY_SIZE(blanks); i++) {
        const char *at = slice_find(value, blanks[i]);
        struct slice before = slice_between(value.data, at ?: value.data);
        if (at && (!before.len || is_words(before)) && !looks_random(value.data, value.len))
            return true;
    }
    return slice_find(value, "********");
}

/* Such as "your-api-key", "REPLACE_ME" and "token-goes-here". */
static bool is_instruction(struct slice value)
{
    if (!is_words(value))
        return false;
    return slice_is_any(slice_tail(value, 5), "-here|_here| here") || slice_skip(&value, "your") ||
           slice_skip(&value, "replace") || slice_skip(&value, "insert");
}

bool is_placeholder(const struct rules *rules, struct slice value)
{
    return !value.len || list_has(rules, LIST_PLACEHOLDERS, value) || count_distinct(value) == 1 ||
           names_a_variable(value) || is_wrapped(value) || has_blank(value) ||
           is_instruction(value);
}

/*
 * Random base64 switches between letter cases and digits about every other character. Names do so
 * far less often.
 */
static bool changes_case_often(struct slice text)
{
    size_t changes = 0;
    for (size_t i = 1; i < text.len; i++) {
        int before = (unsigned char)text.data[i - 1], after = (unsigned char)text.data[i];
        if (isalnum(before) && isalnum(after))
            changes += !isdigit(before) != !isdigit(after) || (islower(before) && isupper(after));
    }
    return changes * (text.len < LONG_BLOB ? 4 : 5) >= text.len;
}

bool is_path(struct slice value)
{
    if (slice_starts(value, "./") || slice_starts(value, "../") || slice_starts(value, "~/"))
        return true;
    if (!slice_skip(&value, "/"))
        return false;

    struct slice rest = value;
    if (slice_is_any(slice_cut(&rest, '/'),
                     "tmp|var|run|home|root|users|usr|opt|etc|srv|mnt|app|builds|workspace"))
        return true;

    /* One base64 key in 64 starts with a slash too. */
    size_t folder = slice_span(value, LOWER "_-.");
    if (folder < 3 || (folder < value.len && value.data[folder] != '/'))
        return false;
    return !changes_case_often(value) || !slice_has_only(value, LETTERS DIGITS "+/=");
}

bool is_words(struct slice value)
{
    size_t words = 0;
    while (value.len) {
        size_t letters = MAX(slice_span(value, LOWER), slice_span(value, UPPER));
        size_t len = letters + slice_span(slice_from(value, letters), DIGITS);
        size_t separators = slice_span(slice_from(value, len), "-_./: ");
        if (letters > 14 || len - letters > 4 || (!separators && len < value.len))
            return false;
        words += letters > 0;
        value = slice_from(value, len + separators);
    }
    return words > 0;
}

static bool skip_common_word(struct slice *value)
{
    for (size_t i = 0; i < ARRAY_SIZE(common_words); i++) {
        if (slice_skip(value, common_words[i]))
            return true;
    }
    return false;
}

static bool has_unpredictable(struct slice value, size_t wanted)
{
    size_t unpredictable = 0;
    int previous = 0;
    while (value.len && unpredictable < wanted) {
        if (skip_common_word(&value))
            continue;
        int c = (unsigned char)*value.data;
        unpredictable += c != previous && c != previous + 1 && !strchr("-_. ", c);
        previous = c;
        value = slice_from(value, 1);
    }
    return unpredictable == wanted;
}

bool is_scannable(struct slice value)
{
    return value.len >= MATCH_LEN && count_distinct(value) >= MIN_DISTINCT &&
           has_unpredictable(value, MIN_UNPREDICTABLE);
}

bool is_scannable_whole(struct slice value)
{
    if (value.len < MATCH_SHORT_MIN || value.len >= MATCH_LEN ||
        !has_unpredictable(value, MIN_UNPREDICTABLE_WHOLE))
        return false;
    /* A word or a name, such as "sunshine" or "myapp_dev", turns up in ordinary output. */
    struct slice rest = slice_from(value, 1);
    bool is_name = isalpha((unsigned char)*value.data) &&
                   (slice_has_only(rest, LOWER "-_. ") || slice_has_only(rest, UPPER "-_. "));
    return !is_name || looks_random(value.data, value.len);
}

static bool is_blob(struct slice run)
{
    if (slice_has_only(run, HEX_DIGITS)) {
        bool is_hash = run.len == 32 || run.len == 40 || run.len == 64 || run.len == 128;
        return run.len > 32 && !is_hash && !slice_has_only(run, DIGITS);
    }
    bool one_case = slice_has_only(run, LOWER DIGITS) || slice_has_only(run, UPPER DIGITS);
    if (!one_case)
        return changes_case_often(run);

    size_t digits = 0; /* base32 has about one in five */
    for (size_t i = 0; i < run.len; i++)
        digits += !!isdigit((unsigned char)run.data[i]);
    return run.len >= MIN_PLAIN_BLOB && digits * 16 >= run.len;
}

/* The length of a hash that starts with its label, such as "sha512-", or 0. */
static size_t labelled_hash(struct slice text)
{
    struct slice rest = text;
    if (slice_skip(&rest, "sha512-") || slice_skip(&rest, "sha384-") ||
        slice_skip(&rest, "sha256-") || slice_skip(&rest, "sha1-"))
        return text.len - rest.len + slice_span(rest, LETTERS DIGITS "+/=");
    if (slice_skip(&rest, "nix/store/"))
        return text.len - rest.len + slice_span(rest, LOWER DIGITS);
    return 0;
}

bool holds_opaque_blob(const char *text, size_t len)
{
    for (struct slice rest = {text, len}; rest.len >= MIN_MIXED_BLOB;) {
        struct slice run = {rest.data, 0};
        while (run.len < rest.len &&
               (isalnum((unsigned char)run.data[run.len]) || run.data[run.len] == '+'))
            run.len++;
        if (run.len >= MIN_MIXED_BLOB && is_blob(run))
            return true;
        rest = slice_from(rest, MAX(labelled_hash(rest), run.len + 1));
    }
    return false;
}
