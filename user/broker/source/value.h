/* What a source gives: a credential, or why there is none. */
#pragma once

#include "broker/common/link.h"
#include "broker/source/messages.h"
#include "rules/source.h"

#define SOURCE_VALUE_MAX ((size_t)64 << 10)

struct source_value {
    struct buffer problem; /* a sentence, which quotes no secret. Empty if there is a value */
    struct buffer secret;
    struct buffer key_id; /* these two may be empty */
    struct buffer session_token;
    struct source_terms terms;
};

/* The value lasts until the handler returns. */
typedef void source_handler(const struct source_value *value, void *context);

void source_value_free(struct source_value *value);
/* Keeps the first problem, and returns false. */
bool source_value_fail(struct source_value *value, const char *format, ...) _printf_(2, 3);
/* For a credential that expires: it is renewed after two thirds of its life. */
void source_value_set_lifetime(struct source_value *value, uint64_t lifetime);
/* Fails unless each text can stand in a header. what names where they came from. */
bool source_value_check(struct source_value *value, const char *what);

void source_value_send(struct broker_link *link, uint64_t ticket, const struct source_value *value);
bool source_value_parse(struct slice record, uint64_t *ticket, struct source_value *value);

/* Takes off the white space and quotes that surround a secret as people save it. */
void secret_text_trim(struct buffer *text);
/* Reads a variable or a file into an empty buffer. A failure is noted in the value. */
bool secret_place_read(const struct secret_place *place, struct buffer *out,
                       struct source_value *value);
