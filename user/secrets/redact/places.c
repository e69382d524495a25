/*
 * The engine tests the name of a header or field against `places`. A secret may happen to equal or
 * overlap that name, and hiding it must not turn a login into a leak.
 */
#include "base/glob.h"
#include "secrets/redact/parts.h"

/* What the engine tests for where a kind lists no places. */
static const char *const general_places[] = {
    "proxy-authorization",
    "cookie",
    "*auth*",
    "*key*",
    "*token*",
    "*secret*",
    "*pass*",
    "*pwd*",
    "*jwt*",
    "*credential*",
    "*assertion*",
    "sig*",
    "*session*",
};

/* Prefers the name itself, and then the pattern that says most. */
static const char *better_pattern(const char *best, const char *pattern, const char *name)
{
    if (!glob_text(pattern, name) || (best && !strchr(best, '*')))
        return best;
    return !best || !strchr(pattern, '*') || strlen(pattern) > strlen(best) ? pattern : best;
}

char *place_stand_in(const struct rules *rules, struct slice name)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    buffer_add(&text, name.data, name.len);
    const char *best = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(general_places); i++)
        best = better_pattern(best, general_places[i], text.data);
    array_each(kind, &rules->credentials) {
        array_each(place, &kind->places) {
            const char *colon = strchr(*place, ':');
            if (colon && colon[strspn(colon, ":*")])
                best = better_pattern(best, colon + 1, text.data);
        }
    }
    if (!best)
        return NULL;

    /* The pattern's own letters are public, and still fit it. */
    struct buffer shown = {0};
    for (; *best; best++) {
        if (*best == '*')
            buffer_add_text(&shown, REDACTED);
        else
            buffer_add_char(&shown, *best);
    }
    return buffer_take(&shown);
}
