#include "broker/exchange/message.h"

#include <strings.h>

#include "base/text.h"

static char *copy(struct slice text)
{
    return xmemdup(text.data ?: "", text.len);
}

const char *fields_get(const struct http_fields *fields, const char *name)
{
    array_each(field, fields) {
        if (!strcasecmp(field->name, name))
            return field->value;
    }
    return NULL;
}

size_t fields_count(const struct http_fields *fields, const char *name)
{
    size_t count = 0;
    array_each(field, fields)
        count += !strcasecmp(field->name, name);
    return count;
}

void fields_add(struct http_fields *fields, struct slice name, struct slice value)
{
    *array_push(fields) = (struct message_field){copy(name), copy(value)};
}

void fields_set(struct http_fields *fields, const char *name, const char *value)
{
    struct message_field field = {xstrdup(name), xstrdup(value)};
    fields_remove(fields, field.name);
    *array_push(fields) = field;
}

static void field_free(struct message_field *field)
{
    free(field->name);
    text_wipe(&field->value);
}

void fields_remove(struct http_fields *fields, const char *name)
{
    size_t kept = 0;
    array_each(field, fields) {
        if (strcasecmp(field->name, name) != 0)
            fields->items[kept++] = *field;
        else
            field_free(field);
    }
    fields->count = kept;
}

void fields_free(struct http_fields *fields)
{
    array_each(field, fields)
        field_free(field);
    array_free(fields);
}

void message_text_replace(char **old, struct slice text)
{
    char *next = copy(text);
    text_wipe(old);
    *old = next;
}

struct slice message_path(const struct http_message *request)
{
    const char *target = request->target ?: "";
    return (struct slice){target, strcspn(target, "?")};
}

struct slice message_query(const struct http_message *request)
{
    const char *mark = strchr(request->target ?: "", '?');
    return mark ? slice_of(mark + 1) : (struct slice){0};
}

struct slice message_media_type(const struct http_message *message)
{
    struct slice type = slice_of(fields_get(&message->headers, "content-type") ?: "");
    return slice_trim_ascii(slice_cut(&type, ';'));
}

void message_free(struct http_message *message)
{
    free(message->method);
    text_wipe(&message->target);
    free(message->authority);
    fields_free(&message->headers);
    fields_free(&message->trailers);
    buffer_free(&message->body);
    *message = (struct http_message){0};
}
