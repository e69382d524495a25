/* Short lists for the report. Each keeps the first few different texts that it is given. */
#pragma once

#include <string.h>

#include "base/array.h"
#include "base/json_writer.h"

#define SHORT_LIST_MAX 8
#define SHORT_LIST_TEXT_MAX 512

/* The text may be NULL. */
static inline void short_list_add(struct strings *list, const char *text)
{
    if (!text || list->count >= SHORT_LIST_MAX || strings_contain(list, text))
        return;
    _cleanup_free_ char *start = xmemdup(text, strnlen(text, SHORT_LIST_TEXT_MAX));
    strings_add_once(list, start);
}

static inline void short_list_write(struct json_writer *json, const char *key,
                                    const struct strings *list)
{
    json_texts(json, key, (const char *const *)list->items, list->count);
}
