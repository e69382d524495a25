/* Bytes that are written as a list of decimal numbers, as JSON has an array of them. */
#pragma once

#include "base/buffer.h"

/* Appends the bytes. Returns false if the text holds a letter, or a number that is no byte. */
bool byte_list_decode(struct buffer *out, const char *text, size_t len);
/* Whether neighbours differ as they do in ciphertext, and not as in measurements or text. */
bool byte_list_is_random(const struct buffer *bytes);
