/*
 * A request or a response, apart from the version of HTTP that carried it. The proxy parses each
 * message into this form and writes it anew, so the destination reads what the filters read.
 */
#pragma once

#include "base/array.h"
#include "base/slice.h"

#define LENGTH_UNKNOWN (-1)

struct message_field {
    char *name; /* in the letter case that it was sent in */
    char *value;
};

struct http_fields {
    struct message_field *items;
    size_t count;
    size_t capacity;
};

struct http_message {
    char *method;    /* these three are a request's */
    char *target;    /* the path and the query, as sent */
    char *authority; /* from Host or :authority, as sent */
    int status;      /* a response's */

    /* Without Host, Content-Length, Transfer-Encoding and the other hop-by-hop headers. */
    struct http_fields headers;
    struct http_fields trailers; /* set before the message's end is passed on */
    int64_t length;              /* of the body, or LENGTH_UNKNOWN */

    /* With is_whole, this is all of the body, and no data follows the head. length is then unused.
     */
    struct buffer body;
    bool is_whole;
};

/* Names are compared in any letter case. Returns the first such field's value, or NULL. */
const char *fields_get(const struct http_fields *fields, const char *name);
size_t fields_count(const struct http_fields *fields, const char *name);
void fields_add(struct http_fields *fields, struct slice name, struct slice value);
/* Replaces every field of that name with one. */
void fields_set(struct http_fields *fields, const char *name, const char *value);
void fields_remove(struct http_fields *fields, const char *name);
void fields_free(struct http_fields *fields);

/* Wipes a field's value or a target, which may hold a secret, and puts a copy of text there. */
void message_text_replace(char **old, struct slice text);

struct slice message_path(const struct http_message *request);
/* What follows the '?'. Its data is NULL if there is none. */
struct slice message_query(const struct http_message *request);
/* Content-Type without its parameters, or an empty slice. */
struct slice message_media_type(const struct http_message *message);
void message_free(struct http_message *message);
