/*
 * Redacts the name of a header or field. The engine matches that name against patterns, to tell a
 * login from a leak. A secret may happen to overlap the name, and hiding it must not change the
 * match. So the letters that a matching pattern spells are shown: they are public anyway.
 */
#include "base/glob.h"
#include "facts/fact.h"
#include "secrets/redact/internal.h"

/* Whether a pattern's part without stars, in which '?' is any character, is at an offset. */
static bool part_is_at(struct slice name, size_t at, struct slice part)
{
    for (size_t i = 0; i < part.len; i++) {
        if (part.data[i] != '?' &&
            tolower((uint8_t)part.data[i]) != tolower((uint8_t)name.data[at + i]))
            return false;
    }
    return true;
}

/*
 * If the pattern in text matches the name, shows the letters that the pattern spells. field is the
 * name as a string.
 */
static void show_pattern(struct redaction *name, const char *field, const char *text)
{
    if (!glob_text(text, field))
        return;
    size_t at = 0, len = strlen(field);
    for (struct slice pattern = slice_of(text); pattern.len;) {
        bool is_last = !slice_has_any(pattern, "*");
        struct slice part = slice_cut(&pattern, '*');
        if (is_last)
            at = len - part.len;
        while (at + part.len < len && !part_is_at(redaction_text(name), at, part))
            at++;
        memset(name->hidden + at, 0, part.len);
        at += part.len;
    }
}

static void show_patterns(struct redaction *name, const char *field, const struct rule_list *list)
{
    array_each(pattern, &list->texts)
        show_pattern(name, field, *pattern);
}

char *place_write(const struct rules *rules, struct redaction *whole)
{
    size_t mark = slice_starts(redaction_text(whole), NESTED_FIELD) ? strlen(NESTED_FIELD) : 0;
    memset(whole->hidden, 0, mark);
    struct redaction name = {whole->text + mark, whole->len - mark, whole->hidden + mark};
    _cleanup_(buffer_free) struct buffer field = {0};
    buffer_add(&field, name.text, name.len);
    const char *text = buffer_text(&field);

    show_patterns(&name, text, &rules->lists[LIST_KEY_PLACES]);
    show_patterns(&name, text, &rules->lists[LIST_LOGIN_PLACES]);
    show_patterns(&name, text, &rules->lists[LIST_HEAD_LOGIN_PLACES]);
    show_pattern(&name, text, PROXY_LOGIN_HEADER);
    show_patterns(&name, text, &rules->lists[LIST_METADATA_HEADERS]);
    array_each(kind, &rules->credentials) {
        array_each(place, &kind->places) {
            if (strchr(*place, ':'))
                show_pattern(&name, text, strchr(*place, ':') + 1);
        }
    }

    /* A name in capitals is a variable's, in a dump of the environment, and must stay so. */
    struct buffer out = {0};
    redaction_write(whole, redaction_text(whole), true, &out);
    bool in_capitals = !slice_has_any(slice_of(text), LOWER);
    for (size_t i = 0; in_capitals && i < out.len; i++)
        out.data[i] = (char)toupper((uint8_t)out.data[i]);
    return buffer_take(&out);
}
