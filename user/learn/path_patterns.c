#include "learn/path_patterns.h"

#include "base/slice.h"
#include "base/text.h"
#include "learn/rule_text.h"

#define PATTERN_LEN_MAX 1000
#define PLAIN_CHARS LETTERS DIGITS "-_.~:@%+,=!$&'()"

/* A server gives out such ids, so the next run has others. */
static bool is_id(struct slice segment)
{
    return segment.len && (slice_has_only(segment, DIGITS) ||
                           (segment.len >= 16 && slice_has_only(segment, HEX_DIGITS "-")));
}

/* Stores such as git's and restic's keep an id in a folder that is named by a few of its digits. */
static bool is_folder_of_id(struct slice segment, struct slice rest)
{
    slice_take(&rest, 1);
    struct slice next = slice_cut(&rest, '/');
    return segment.len == 2 && slice_has_only(segment, HEX_DIGITS) && next.len >= 16 && is_id(next);
}

/* '*' never matches an encoded slash, so each one stays. */
static void add_wildcard(struct buffer *pattern, struct slice segment)
{
    buffer_add_char(pattern, '*');
    while (segment.len) {
        if (slice_skip(&segment, "%2f"))
            buffer_add_text(pattern, "%2F*");
        else
            slice_take(&segment, 1);
    }
}

/*
 * Segments are redacted one by one, so that the pattern keeps the path's shape. A known value can
 * span several of them, so those are looked for in the whole path first.
 */
static char *pattern_of(const char *path, enum text_kind kind, const struct redactor *redactor)
{
    struct redaction known = {path, strlen(path), NULL};
    redaction_find_known(redactor, &known);
    _cleanup_free_ char *hidden = known.hidden;

    struct buffer pattern = {0};
    for (struct slice rest = slice_of(path); rest.len;) {
        struct slice segment = slice_take(&rest, slice_span_not(rest, "/"));
        if (pattern.len + 2 * segment.len > PATTERN_LEN_MAX) {
            buffer_add_text(&pattern, "**");
            break;
        }
        bool varies = kind == TEXT_FREE && (is_id(segment) || is_folder_of_id(segment, rest));
        bool is_plain = slice_has_only(segment, PLAIN_CHARS) && !varies;
        for (size_t i = 0; hidden && i < segment.len; i++)
            is_plain &= !hidden[segment.data - path + i];
        _cleanup_free_ char *shown = redact(redactor, kind, segment.data, segment.len);
        if (is_plain && slice_is(segment, shown))
            buffer_add(&pattern, segment.data, segment.len);
        else
            add_wildcard(&pattern, segment);
        if (slice_take(&rest, 1).len)
            buffer_add_char(&pattern, '/');
    }
    return buffer_take(&pattern);
}

char *name_pattern(const char *name, const struct redactor *redactor)
{
    return pattern_of(name, TEXT_NAME, redactor);
}

/* The length of the folder that the path has at that depth, with its slash, or 0. */
static size_t folder_len(const char *path, size_t depth)
{
    const char *slash = path;
    while (slash && depth--)
        slash = strchr(slash + 1, '/');
    return slash ? slash + 1 - path : 0;
}

/* Returns how many of the sorted patterns, from the first, are in its folder. */
static size_t measure_folder(char *const *patterns, size_t count, size_t len, size_t *entries)
{
    size_t size = 1;
    for (*entries = 1; len && size < count && !strncmp(patterns[0], patterns[size], len); size++) {
        const char *last = patterns[size - 1] + len, *next = patterns[size] + len;
        size_t name_len = strcspn(next, "/");
        *entries += name_len != strcspn(last, "/") || memcmp(last, next, name_len) != 0;
    }
    return size;
}

/* Returns whether any pattern is that deep. */
static bool fold_folders(struct strings *patterns, size_t depth)
{
    bool is_reached = false;
    for (size_t start = 0, size, entries; start < patterns->count; start += size) {
        char **first = &patterns->items[start];
        size_t len = folder_len(*first, depth);
        size = measure_folder(first, patterns->count - start, len, &entries);
        is_reached |= len > 0;
        for (size_t i = 0; entries > FOLDER_ENTRIES_MAX && i < size; i++) {
            _cleanup_free_ char *old = first[i];
            first[i] = xformat("%.*s**", (int)len, old);
        }
    }
    sort_once(patterns);
    return is_reached;
}

void path_patterns(const struct strings *paths, const struct redactor *redactor,
                   struct strings *patterns)
{
    array_each(path, paths)
        *array_push(patterns) = pattern_of(*path, TEXT_FREE, redactor);
    sort_once(patterns);
    for (size_t depth = 0; fold_folders(patterns, depth); depth++)
        continue;
}
