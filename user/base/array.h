/* Growable arrays of any type. A zeroed array is empty. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define ARRAY(type)                                           \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                         \
        size_t capacity;                                      \
    }

/* Appends a zeroed item and returns its address, which holds until the next push. */
#define array_push(array)                                                                         \
    ((__typeof__((array)->items))array_grow(&(array)->items, &(array)->count, &(array)->capacity, \
                                            sizeof(__typeof__(*(array)->items))))

/* Removes the item at an index and keeps the order of the rest. */
#define array_remove(array, index) \
    array_close_gap((array)->items, &(array)->count, index, sizeof(__typeof__(*(array)->items)))

#define array_free(array) (free((array)->items), (void)memset(array, 0, sizeof(*(array))))

/* Declares item, a pointer to each element in turn. Fits any struct with items and count. */
#define array_each(item, array)                                      \
    for (__auto_type item = (array)->items; /* NOLINT(bugprone-*) */ \
         (item) && (item) < (array)->items + (array)->count; (item)++)

void *array_grow(void *items, size_t *count, size_t *capacity, size_t size);
void array_close_gap(void *items, size_t *count, size_t index, size_t size);

/* A list that owns its strings. */
struct strings {
    char **items;
    size_t count;
    size_t capacity;
};

void strings_add(struct strings *strings, const char *text);
bool strings_add_once(struct strings *strings, const char *text);        /* false if it was there */
void strings_merge(struct strings *strings, const struct strings *more); /* adds each once */
bool strings_contain(const struct strings *strings, const char *text);
void strings_free(struct strings *strings);
