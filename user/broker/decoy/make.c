#include "broker/decoy/make.h"

#include <ctype.h>
#include <sodium.h>

#include "broker/decoy/checksum.h"
#include "broker/decoy/key.h"
#include "protocols/randomness.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/jwt.h"
#include "secrets/matcher.h"

#define TRIES 64
#define PREFIX_MAX 12
/* In a long value these give it structure. In a short password they are much of the secret. */
#define SEPARATORS "-_.:/+=~|%"
/* The base64 digits whose last four bits are zero. Strict decoders want one of them at the end. */
#define LAST_BASE64_DIGITS "AQgw"

struct decoy_plan {
    const struct rules *rules;
    struct slice real;
    const struct credential_kind *kind; /* the one whose shape the value has, or NULL */
    struct span random;                 /* what is drawn again */
    char alphabet[sizeof(LETTERS DIGITS)];
    bool keeps_separators;
    bool ends_base64; /* the random part ends in a digit of which only some bits count */
};

static struct slice random_part(const struct decoy_plan *plan, const char *value)
{
    return slice_between(value + plan->random.start, value + plan->random.end);
}

/* The length of a start such as "sk-live-" or "rt_", in a token that the catalogue does not know.
 */
static size_t guess_prefix(struct slice value)
{
    size_t len = slice_span((struct slice){value.data, MIN(value.len, PREFIX_MAX)}, LOWER "-_");
    while (len && !strchr("-_", value.data[len - 1]))
        len--;
    struct slice rest = slice_from(value, len);
    return rest.len >= MATCH_LEN && looks_random(rest.data, rest.len) && !is_words(rest) ? len : 0;
}

static bool is_whole_token(const struct rules *rules, struct slice value, struct token *token)
{
    return rules_token_at(rules, value.data, value.len, 0, token) && !token->value.start &&
           token->value.end == value.len;
}

static void find_random_part(struct decoy_plan *plan)
{
    struct slice real = plan->real;
    struct token token;
    struct jwt jwt;
    plan->random = (struct span){guess_prefix(real), real.len};
    if (is_whole_token(plan->rules, real, &token)) {
        plan->kind = token.kind;
        plan->random = token.random;
    }
    /*
     * What stands before a JWT may be a secret of its own, unless it is as short as a prefix. So
     * may the claims of one that has no real signature.
     */
    if (jwt_split(real, &jwt) && jwt.signature.len >= MATCH_LEN &&
        (plan->kind || slice_find(real, "eyJ") - real.data <= PREFIX_MAX)) {
        plan->random = (struct span){jwt.signature.data - real.data, real.len};
        plan->ends_base64 = jwt.signature.len % 4;
    }
    plan->ends_base64 |= real.data[real.len - 1] == '=';
}

static void choose_alphabet(struct decoy_plan *plan)
{
    struct slice random = random_part(plan, plan->real.data);
    bool is_hex = slice_has_only(random, HEX_DIGITS "-_") && random.len >= MATCH_LEN;
    const char *classes[] = {DIGITS, is_hex ? "abcdef" : LOWER, is_hex ? "ABCDEF" : UPPER};
    char *end = plan->alphabet;
    for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
        if (slice_has_any(random, classes[i]))
            end = stpcpy(end, classes[i]);
    }
    if (end == plan->alphabet)
        stpcpy(end, LOWER DIGITS);

    size_t plain = 0;
    for (size_t i = 0; i < random.len; i++)
        plain += !!isalnum((unsigned char)random.data[i]);
    plan->keeps_separators = plan->kind || plain >= MATCH_LEN;
    plan->ends_base64 &= plan->keeps_separators;
}

static bool is_kept(const struct decoy_plan *plan, size_t at)
{
    const char *real = plan->real.data;
    if (!plan->keeps_separators)
        return false;
    bool is_escaped = (at >= 1 && real[at - 1] == '%') || (at >= 2 && real[at - 2] == '%');
    return strchr(SEPARATORS, real[at]) || (is_escaped && isxdigit((unsigned char)real[at]));
}

static char draw(const struct decoy_plan *plan, size_t at)
{
    bool is_last = plan->ends_base64 && slice_has_only(slice_from(plan->real, at + 1), "=");
    const char *alphabet = is_last ? LAST_BASE64_DIGITS : plan->alphabet;
    return alphabet[randombytes_uniform(strlen(alphabet))];
}

static bool has_same_shape(const struct decoy_plan *plan, struct slice decoy)
{
    struct token token;
    return (is_whole_token(plan->rules, decoy, &token) ? token.kind : NULL) == plan->kind;
}

/* Whether credtrace, and so any other reader, would take the decoy for what the real value is. */
static bool is_convincing(const struct decoy_plan *plan, struct slice decoy)
{
    struct slice old = random_part(plan, plan->real.data), new = random_part(plan, decoy.data);
    /* Unquoted, a number is no string in YAML, and one with a leading zero is no number in JSON. */
    bool is_number = slice_has_only(decoy, DIGITS);
    return memcmp(old.data, new.data, old.len) != 0 && has_same_shape(plan, decoy) &&
           is_number == slice_has_only(plan->real, DIGITS) && (!is_number || *decoy.data != '0') &&
           (plan->kind || (!is_placeholder(plan->rules, decoy) && !is_words(decoy))) &&
           is_scannable(new) >= is_scannable(old) &&
           is_scannable_whole(new) >= is_scannable_whole(old);
}

static void draw_all(const struct decoy_plan *plan, struct buffer *decoy)
{
    for (size_t at = plan->random.start; at < plan->random.end; at++) {
        if (!is_kept(plan, at))
            decoy->data[at] = draw(plan, at);
    }
}

/*
 * For a shape that few random values have, such as one with a marker in its random part: changes
 * one character at a time, and keeps each change that leaves the shape whole.
 */
static void draw_within_shape(const struct decoy_plan *plan, struct buffer *decoy)
{
    memcpy(decoy->data, plan->real.data, decoy->len);
    for (size_t at = plan->random.start; at < plan->random.end; at++) {
        for (size_t i = 0; i < TRIES && !is_kept(plan, at); i++) {
            decoy->data[at] = draw(plan, at);
            if (has_same_shape(plan, slice_of_buffer(decoy)))
                break;
            decoy->data[at] = plan->real.data[at];
        }
    }
}

char *random_token(const char *prefix, const char *alphabet, size_t count)
{
    struct buffer token = {0};
    buffer_add_text(&token, prefix);
    while (count--)
        buffer_add_char(&token, alphabet[randombytes_uniform(strlen(alphabet))]);
    return buffer_take(&token);
}

struct slice decoy_random_part(const struct rules *rules, struct slice token)
{
    struct decoy_plan plan = {.rules = rules, .real = token};
    if (token.len)
        find_random_part(&plan);
    return random_part(&plan, token.data);
}

char *decoy_make(const struct rules *rules, struct slice real)
{
    struct buffer decoy = {0};
    if (!real.len || decoy_make_key(real, &decoy))
        return buffer_take(&decoy);

    struct decoy_plan plan = {.rules = rules, .real = real};
    find_random_part(&plan);
    choose_alphabet(&plan);
    buffer_add(&decoy, real.data, real.len);
    bool is_done = false;
    for (size_t i = 0; i < TRIES && !is_done; i++) {
        draw_all(&plan, &decoy);
        is_done = is_convincing(&plan, slice_of_buffer(&decoy));
    }
    if (!is_done && plan.kind)
        draw_within_shape(&plan, &decoy);
    /* No decoy of a very short value is convincing, but it must still be another value. */
    for (size_t i = 0; i < TRIES && !memcmp(decoy.data, real.data, real.len); i++)
        draw_all(&plan, &decoy);
    if (plan.kind)
        checksum_repair(&decoy);
    return buffer_take(&decoy);
}
