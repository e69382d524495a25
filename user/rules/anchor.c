#include "rules/anchor.h"

#include <ctype.h>

#include "base/text.h"

/* An anchor further into a token would make each of its hits costly. */
#define MAX_OFFSET 256

/* One item of a pattern with its repeat, and how many bytes it can match. */
struct pattern_item {
    size_t min, max;
    char literal; /* if it is exactly this character, else 0 */
};

/* What follows the class that starts here, or NULL. */
static const char *skip_class(const char *c)
{
    c += c[1] == '^' ? 2 : 1;
    for (c += *c == ']'; *c != ']'; c++) {
        if (!*c || text_starts_with(c, "[:"))
            return NULL;
        c += *c == '\\' && c[1];
    }
    return c + 1;
}

/* The end of the group or pattern that c is in, or NULL. Notes a '|' at this level. */
static const char *group_end(const char *c, bool *has_alternatives)
{
    *has_alternatives = false;
    for (int depth = 0; c && *c && (*c != ')' || depth);) {
        depth += (*c == '(') - (*c == ')');
        *has_alternatives |= *c == '|' && !depth;
        c = *c == '[' ? skip_class(c) : c + 1 + (*c == '\\' && c[1]);
    }
    return c;
}

static const char *read_escape(const char *c, struct pattern_item *item)
{
    if (ispunct((unsigned char)c[1]))
        *item = (struct pattern_item){1, 1, c[1]};
    else if (c[1] && strchr("dDsSwW", c[1]))
        *item = (struct pattern_item){1, 1, 0};
    else if (c[1] && strchr("bBK", c[1]))
        *item = (struct pattern_item){0};
    else
        return NULL;
    return c + 2;
}

/* Whether a group's text is a list of plain words, so that its length bounds what it matches. */
static bool is_choice_of_words(const char *c, const char *end)
{
    for (; c < end; c++) {
        if (strchr("(*+{", *c) || (*c == '\\' && !read_escape(c++, &(struct pattern_item){0})))
            return false;
    }
    return true;
}

/* Steps into a group that is matched exactly once, and over a choice of words. */
static const char *read_group(const char *c, struct pattern_item *item)
{
    if (text_starts_with(c, "(?<") && isalpha((unsigned char)c[3]))
        c += strcspn(c, ">");
    else if (text_starts_with(c, "(?:"))
        c += 2;
    else if (c[1] == '?' || c[1] == '*')
        return NULL;

    bool has_alternatives;
    const char *end = *c ? group_end(++c, &has_alternatives) : NULL;
    if (!end || !*end)
        return NULL;
    *item = (struct pattern_item){0};
    if (!has_alternatives && (!end[1] || !strchr("?*+{", end[1])))
        return c;
    item->max = end - c;
    return is_choice_of_words(c, end) ? end + 1 : NULL;
}

static const char *read_repeat(const char *c, struct pattern_item *item)
{
    size_t min = 0, max = 1;
    if (*c == '{' && isdigit((unsigned char)c[1])) {
        char *end;
        min = max = strtoul(c + 1, &end, 10);
        if (*end == ',' && isdigit((unsigned char)end[1]))
            max = strtoul(end + 1, &end, 10);
        if (*end != '}' || max > MAX_OFFSET)
            return NULL;
        c = end;
    } else if (*c != '?') {
        return *c && strchr("*+{", *c) ? NULL : c;
    }
    *item = (struct pattern_item){item->min * min, item->max * max, 0};
    return c[1] == '+' || c[1] == '?' ? c + 2 : c + 1;
}

/* Returns what follows the item, or NULL where nothing more can be told. */
static const char *read_item(const char *c, struct pattern_item *item)
{
    *item = (struct pattern_item){1, 1, 0};
    if (!*c || strchr("^$", *c))
        return NULL;
    if (*c == '\\')
        c = read_escape(c, item);
    else if (*c == '[')
        c = skip_class(c);
    else if (*c == '(')
        c = read_group(c, item);
    else if (*c++ == ')')
        *item = (struct pattern_item){0};
    else if (c[-1] != '.')
        item->literal = c[-1];
    return c ? read_repeat(c, item) : NULL;
}

struct anchor anchor_of(const char *pattern)
{
    size_t size = strlen(pattern) + 1;
    struct anchor best = {.text = xalloc(size)};
    bool has_alternatives;
    if (!group_end(pattern, &has_alternatives) || has_alternatives || strstr(pattern, "\\Q"))
        return best;

    _cleanup_free_ char *run = xalloc(size);
    size_t len = 0, min = 0, max = 0; /* the last two are the run's offsets */
    for (const char *c = pattern; c && max <= MAX_OFFSET;) {
        struct pattern_item item;
        c = read_item(c, &item);
        if (c && item.literal)
            run[len++] = item.literal;
        if (c && (item.literal || !item.max))
            continue;

        if (!max) {
            best.prefix_len = len;
            best.first = *run;
        }
        if (len > best.len) {
            memcpy(best.text, run, len);
            best.len = len;
            best.min_offset = min;
            best.max_offset = max;
        }
        min += len + item.min;
        max += len + item.max;
        len = 0;
    }
    return best;
}
