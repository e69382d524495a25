/*
 * Finds the named texts in a form, a JSON document or an XML one, and replaces some of them. All
 * other bytes stay as they were. It does not check that the document is well formed.
 */
#pragma once

#include "broker/exchange/message.h"

enum document_syntax {
    SYNTAX_NONE,
    SYNTAX_FORM,      /* also a URL's query */
    SYNTAX_MULTIPART, /* only the parts that have a name and nothing else, so no files */
    SYNTAX_JSON,
    SYNTAX_XML,
};

#define FIELD_NAME_MAX 64

struct document_field {
    char name[FIELD_NAME_MAX]; /* decoded. A field with a longer name is skipped. */
    struct slice value;        /* as the document spells it */
    unsigned depth;            /* 1 in a form or the outermost object. A list there adds none. */
};

struct document_reader {
    enum document_syntax syntax;
    struct slice rest;
    unsigned depth;
    struct slice key; /* in JSON, the latest one */
    struct slice boundary;
};

/* What a message's body is, going by its Content-Type. */
enum document_syntax document_syntax_of(const struct http_message *message);
/* Returns false at the end. */
bool document_next(struct document_reader *reader, struct document_field *field);

/* Replaces out's contents with what a value stands for, and returns them. */
struct slice document_decode(enum document_syntax syntax, struct slice value, struct buffer *out);
void document_encode(enum document_syntax syntax, struct slice text, struct buffer *out);
/* Finds the first field of this name, as keys_are_equal() compares, and decodes it into any out. */
bool document_find(enum document_syntax syntax, struct slice text, const char *name,
                   struct buffer *out);

/* Builds a copy of a text with some of its parts replaced, from the first to the last. */
struct text_edit {
    struct slice rest; /* what is not yet copied. At first it is the whole text. */
    struct buffer out;
};

/* Copies what precedes the part, and skips the part. Returns where its replacement goes. */
struct buffer *text_edit_replace(struct text_edit *edit, struct slice part);
/* Completes edit->out. Returns false if nothing was replaced. */
bool text_edit_finish(struct text_edit *edit);
void text_edit_free(struct text_edit *edit);

/* Appends the text with all but letters, digits, "-._~" and those in kept as %XX. */
void percent_encode(struct slice text, const char *kept, struct buffer *out);
/* Appends the text as padded base64. */
void base64_encode(struct slice text, struct buffer *out);
