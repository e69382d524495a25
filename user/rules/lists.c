#include "rules/lists.h"

#include <ctype.h>

#include "base/glob.h"
#include "base/slice.h"
#include "base/text.h"
#include "rules/rules.h"

#define LENGTH_DIGITS_MAX 5

const struct list_definition list_definitions[LISTS] = {
#define LIST_DEFINITION(id, name, type) [id] = {name, LIST_OF_##type},
    RULE_LISTS(LIST_DEFINITION)
#undef LIST_DEFINITION
};

static struct slice skip_separators(struct slice key)
{
    while (key.len && (*key.data == '_' || *key.data == '-' || *key.data == ' '))
        slice_take(&key, 1);
    return key;
}

bool keys_are_equal(struct slice a, struct slice b)
{
    for (;; slice_take(&a, 1), slice_take(&b, 1)) {
        a = skip_separators(a);
        b = skip_separators(b);
        if (!a.len || !b.len)
            return a.len == b.len;
        if (tolower((uint8_t)*a.data) != tolower((uint8_t)*b.data))
            return false;
    }
}

static bool entry_fits(enum list_type type, const char *entry, struct slice text)
{
    switch (type) {
    case LIST_OF_KEYS:
        return keys_are_equal(slice_of(entry), text);
    case LIST_OF_PREFIXES:
        return slice_starts(text, entry);
    case LIST_OF_EXACT:
        return strlen(entry) == text.len && slice_starts(text, entry);
    default:
        return slice_is(text, entry);
    }
}

bool list_has(const struct rules *rules, enum list_id id, struct slice text)
{
    enum list_type type = list_definitions[id].type;
    if (type == LIST_OF_KEYS)
        text = skip_separators(text);
    if (!text.len)
        return false;

    /* Every word of every variable's name is looked up, so the first letter rules most out. */
    int first = *text.data | 0x20;
    array_each(entry, &rules->lists[id].texts) {
        if ((**entry | 0x20) == first && entry_fits(type, *entry, text))
            return true;
    }
    return false;
}

bool list_matches(const struct rules *rules, enum list_id id, const char *text)
{
    bool is_path = list_definitions[id].type == LIST_OF_PATHS;
    array_each(pattern, &rules->lists[id].texts) {
        if (text && (is_path ? glob_path : glob_text)(*pattern, text))
            return true;
    }
    return false;
}

bool executable_is_shell(const struct rules *rules, const char *executable)
{
    return executable && list_has(rules, LIST_SHELLS, slice_of(path_basename(executable)));
}

bool list_has_port(const struct rules *rules, enum list_id id, uint16_t port)
{
    array_each(listed, &rules->lists[id].ports) {
        if (*listed == port)
            return true;
    }
    return false;
}

static bool take_length(struct slice *text, size_t *length)
{
    struct slice digits = slice_take(text, slice_span(*text, DIGITS));
    *length = strtoul(digits.data, NULL, 10);
    return digits.len && digits.len <= LENGTH_DIGITS_MAX;
}

bool sized_name_parse(const char *entry, struct slice *name, size_t *min, size_t *max)
{
    struct slice lengths = slice_of(entry);
    *name = slice_cut(&lengths, ':');
    if (!name->len || !take_length(&lengths, min))
        return false;
    *max = *min;
    if (slice_skip(&lengths, "-") && !take_length(&lengths, max))
        return false;
    return !lengths.len && *min <= *max;
}

int list_find_sized(const struct rules *rules, enum list_id id, const char *name, size_t len)
{
    const struct strings *entries = &rules->lists[id].texts;
    size_t name_len = strlen(name), min, max;
    array_each(entry, entries) {
        struct slice listed;
        if ((**entry | 0x20) == (*name | 0x20) && !strncasecmp(*entry, name, name_len) &&
            sized_name_parse(*entry, &listed, &min, &max) && listed.len == name_len && len >= min &&
            len <= max)
            return (int)(entry - entries->items);
    }
    return -1;
}
