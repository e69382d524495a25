/*
 * Reads a request's method, path and query as any server might. A grant is only as good as the
 * agreement between the broker and the destination on what a request asks for.
 */
#pragma once

#include "broker/exchange/message.h"

/* Says how a server could take the request for one with another method or path, or is NULL. */
const char *target_ambiguity(const struct http_message *request);

/*
 * Like glob_path(). Servers disagree on whether "%2F" separates segments and on whether ';' ends
 * one, so the path must fit under each reading.
 */
bool target_path_fits(const char *pattern, const char *path);

#define FORM_VALUES_MAX 64

/*
 * Counts the fields of that name in a query or a form. Adds the first FORM_VALUES_MAX of their
 * values, decoded, unless values is NULL.
 */
size_t form_values(struct slice form, const char *name, struct strings *values);
bool message_is_protobuf(const struct http_message *message);
bool message_is_form(const struct http_message *message);
