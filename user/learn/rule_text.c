#include "learn/rule_text.h"

#include <ctype.h>

#include "base/text.h"

#define PATTERN_MAX 1000

char *pattern_for(const char *text)
{
    char *pattern = xformat("%.*s%s", PATTERN_MAX, text, strlen(text) > PATTERN_MAX ? "*" : "");
    for (size_t i = 0; i < PATTERN_MAX && pattern[i]; i++) {
        if (pattern[i] == '*' || !isprint((unsigned char)pattern[i]))
            pattern[i] = '?';
    }
    /* A "<redacted…>" placeholder differs from one run to the next, so it becomes '*'. */
    for (char *start, *end; (start = strstr(pattern, "<redacted")) && (end = strchr(start, '>'));) {
        *start = '*';
        end++;
        memmove(start + 1, end, strlen(end) + 1);
    }
    return pattern;
}

void add_pattern(cJSON *object, const char *key, const char *text)
{
    _cleanup_free_ char *pattern = text && *text ? pattern_for(text) : NULL;
    if (pattern)
        cJSON_AddStringToObject(object, key, pattern);
}

void add_array(cJSON *object, const char *key, const struct strings *values)
{
    if (values->count)
        cJSON_AddItemToObject(
            object, key, cJSON_CreateStringArray(text_list_of(values).items, (int)values->count));
}

void add_list(cJSON *object, const char *key, const struct strings *values)
{
    if (values->count == 1)
        cJSON_AddStringToObject(object, key, values->items[0]);
    else
        add_array(object, key, values);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void sort_once(struct strings *texts)
{
    if (texts->count)
        qsort(texts->items, texts->count, sizeof(*texts->items), compare_texts);
    size_t kept = 0;
    array_each(text, texts) {
        if (kept && !strcmp(texts->items[kept - 1], *text))
            free(*text);
        else
            texts->items[kept++] = *text;
    }
    texts->count = kept;
}

char *endpoint_text(const char *host, uint16_t port)
{
    struct buffer text = {0};
    format_endpoint(&text, host, port);
    return buffer_take(&text);
}

char *place_text(const struct alert_credential *credential)
{
    const char *word = place_name(credential->place);
    if (credential->place == PLACE_RAW || credential->place == PLACE_URL)
        return xstrdup(word);
    _cleanup_free_ char *name = pattern_for(credential->field ?: "");
    return *name ? xformat("%s:%s", word, name) : NULL;
}

cJSON *home_entry_new(const struct alert_credential *credential, const struct folders *folders)
{
    const struct location *location = credential->location;
    _cleanup_free_ char *origin = portable_origin(location->origin, folders);
    cJSON *entry = cJSON_CreateObject();
    if (text_starts_with(origin, "process:"))
        cJSON_AddStringToObject(entry, "origin", "process:*");
    else
        add_pattern(entry, "origin", origin);
    if (!text_starts_with(origin, "env:") || !text_equal(origin + strlen("env:"), location->name))
        add_pattern(entry, "name", location->name);
    /* A file such as .netrc has many secrets of one name. The host beside each tells them apart. */
    if (text_starts_with(origin, "file:"))
        add_pattern(entry, "beside", location->beside);
    cJSON_AddStringToObject(entry, "kind", credential->kind);
    return entry;
}
