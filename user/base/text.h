/*
 * Small string functions, UTF-8 decoding, and the escaping that makes untrusted bytes safe to show.
 */
#pragma once

#include <string.h>

#include "base/array.h"
#include "base/buffer.h"

bool text_equal(const char *a, const char *b); /* NULL equals only NULL */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
void text_to_lower(char *text, size_t len);
/* Overwrites a string that may hold a secret, frees it, and leaves NULL. It may be NULL already. */
void text_wipe(char **text);

const char *path_basename(const char *path);
/* Whether a path is the folder or lies in it, by their text alone. */
bool path_is_within(const char *path, const char *folder);
bool path_is_within_any(const char *path, const struct strings *folders);
/* Whether a shell would take it for a variable's name. */
bool text_is_variable_name(const char *text);
/* Takes off what editors and shells put around a value: a byte order mark and white space. */
void trim_pasted(struct buffer *text);
/* The value of the first "NAME=value" with that name, or NULL. */
const char *environment_get(const struct strings *environment, const char *name);

/* The length of the well-formed UTF-8 character at text, or 0. */
size_t utf8_char_len(const char *text, size_t len);
/* The same, and its code point. */
size_t utf8_decode(const char *text, size_t len, uint32_t *point);
/* Writes a code point of up to 21 bits as UTF-8. Returns how many bytes that took, at most 4. */
size_t utf8_encode(uint32_t point, char *out);
/*
 * Whether a character is a C1 control, a line separator, or one that reorders the text around it.
 */
bool text_steers_display(uint32_t point);
/* How much of UTF-8 text fits in limit bytes, with no character cut. */
size_t utf8_prefix_len(const char *text, size_t limit);
/* Appends bytes as valid UTF-8: a NUL, or a byte that is part of no character, becomes \xNN. */
void text_add_valid(struct buffer *out, const char *bytes, size_t len);
/* Appends text with nothing left that a terminal would act on: controls and bidi overrides. */
void text_escape_terminal(struct buffer *out, const char *text);
