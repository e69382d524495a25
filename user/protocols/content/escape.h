/* Undoes percent and backslash escapes, as URLs, JSON and programming languages write them. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "protocols/content/bytes.h"

#define ESCAPE_CUT SIZE_MAX

/*
 * The length of the escape that starts the text, 0 if none does, or ESCAPE_CUT if the text ends too
 * soon to tell. One that was escaped again, as in JSON inside JSON, counts as one escape.
 */
size_t escape_read(struct byte_view text, uint32_t *value);

struct escape_end {
    size_t plain, raw;
};

/* A text with its escapes undone. It refers to the raw text if that has none. */
struct unescaped {
    struct byte_view text;
    struct buffer storage;
    ARRAY(struct escape_end) ends;
    size_t tried; /* how many characters could have started an escape */
};

/* If the text is open, more may follow, and an escape that is cut off at its end is left out. */
void unescape(struct unescaped *out, struct byte_view raw, bool open);
void unescaped_free(struct unescaped *unescaped);
/* Convert between positions in the raw text and in the unescaped one. */
size_t unescaped_to_raw(const struct unescaped *unescaped, size_t plain);
size_t unescaped_from_raw(const struct unescaped *unescaped, size_t raw);
