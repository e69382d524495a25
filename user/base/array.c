#include "base/array.h"

void *array_grow(void *items, size_t *count, size_t *capacity, size_t size)
{
    char **start = items;
    if (*count == *capacity) {
        *capacity = MAX(4, *capacity * 2);
        *start = xrealloc(*start, *capacity, size);
    }
    return memset(*start + (*count)++ * size, 0, size);
}

void array_close_gap(void *items, size_t *count, size_t index, size_t size)
{
    char *gap = (char *)items + index * size;
    memmove(gap, gap + size, (--*count - index) * size);
}

void strings_add(struct strings *strings, const char *text)
{
    *array_push(strings) = xstrdup(text);
}

bool strings_add_once(struct strings *strings, const char *text)
{
    if (strings_contain(strings, text))
        return false;
    strings_add(strings, text);
    return true;
}

void strings_merge(struct strings *strings, const struct strings *more)
{
    array_each(text, more)
        strings_add_once(strings, *text);
}

bool strings_contain(const struct strings *strings, const char *text)
{
    array_each(item, strings) {
        if (strcmp(*item, text) == 0)
            return true;
    }
    return false;
}

void strings_free(struct strings *strings)
{
    array_each(item, strings)
        free(*item);
    array_free(strings);
}
