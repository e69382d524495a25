/*
 * Strict JSON parsing on top of cJSON. By itself cJSON accepts invalid UTF-8, duplicate keys and
 * trailing text, cuts a string at \u0000, and cannot say what is wrong. A byte order mark is
 * accepted.
 */
#pragma once

#include <cjson/cJSON.h>

#include "base/array.h"
#include "base/slice.h"

#define JSON_MAX_DEPTH 64
#define JSON_INTEGER_MAX (UINT64_C(1) << 53)

/* Both count from 1. A column counts characters. */
struct json_place {
    size_t line;
    size_t column;
};

struct json_error {
    struct json_place place;
    const char *cause; /* a constant: it quotes none of the text, which may hold a secret */
};

/* Returns 0 or -EBADMSG, and logs nothing. The text needs no NUL. error may be NULL. */
int json_parse(cJSON **out, const char *text, size_t len, struct json_error *error);
void json_free(cJSON **json);
/* Like json_free(), for a document that may hold a secret. */
void json_wipe(cJSON **json);

/* key is as written, without its quotes. In a list its data is NULL. value is a JSON text. */
typedef void json_member_handler(struct slice key, struct slice value, void *context);
/*
 * Steps through the outermost object or list of a large text, and builds no tree. It accepts
 * repeated keys and any \u escape. If it returns -EBADMSG, some members may have been handled.
 */
int json_each_member(struct slice text, json_member_handler *handler, void *context);

/* Where a node, or its key, stands in the text that root was parsed from. Reads the text again. */
struct json_place json_locate(const char *text, size_t len, const cJSON *root, const cJSON *node);

/* A member by its exact key, or NULL. The object may be NULL, or no object. */
cJSON *json_get(const cJSON *object, const char *key);
/* The same, and NULL unless the member is a string. */
const char *json_get_text(const cJSON *object, const char *key);
/* These give 0, or append nothing, if the member is missing or of another type. */
uint64_t json_get_number(const cJSON *object, const char *key);
uint64_t json_get_hex(const cJSON *object, const char *key); /* as json_hex() writes it */
void json_get_texts(const cJSON *object, const char *key, struct strings *texts);
/* False unless node is a whole number from 0 to max. A double holds none past 2^53 exactly. */
bool json_whole_number(const cJSON *node, uint64_t max, uint64_t *out);
/* For messages: "a string", "a list", "an object", "a number", "true", "false" or "null". */
const char *json_type_name(const cJSON *node);
