/*
 * Appends JSON to a buffer, with no tree in between. Whatever bytes a string holds, the result is
 * valid UTF-8 on one line, and has nothing in it that a terminal would act on.
 */
#pragma once

#include "base/buffer.h"

/* Every function takes the member's key, which is trusted, or NULL within a list. */
struct json_writer {
    struct buffer *out;
    bool ascii;      /* escape every character that is not ASCII */
    size_t text_max; /* a string ends with an ellipsis after this many bytes; 0 is no limit */
    bool comma;      /* a value came before */
};

/* An object and a list that end up empty are written all the same. */
void json_open(struct json_writer *json, const char *key);
void json_close(struct json_writer *json);
void json_open_list(struct json_writer *json, const char *key);
void json_close_list(struct json_writer *json);

/* A member whose text is NULL is left out. In a list it is null. */
void json_text(struct json_writer *json, const char *key, const char *text);
void json_texts(struct json_writer *json, const char *key, const char *const *texts, size_t count);
/* A member whose key is not trusted either. */
void json_member_text(struct json_writer *json, const char *key, const char *text);
void json_unsigned(struct json_writer *json, const char *key, uint64_t value);
void json_signed(struct json_writer *json, const char *key, int64_t value);
void json_bool(struct json_writer *json, const char *key, bool value);
/* As strings, since most readers keep only 53 bits of a number. json_hex() gives 16 digits. */
void json_digits(struct json_writer *json, const char *key, uint64_t value);
void json_hex(struct json_writer *json, const char *key, uint64_t value);
