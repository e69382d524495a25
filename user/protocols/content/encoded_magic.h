/* A quick test for a wrapper's magic number inside base64 or hex, without decoding. */
#pragma once

#include "protocols/content/formats/formats.h"

/*
 * The alignments in which a run can be decoded: one for hex, and three for base64, where a byte
 * starts at one of three bits of a character.
 */
#define ALIGNMENTS 4
#define ALIGNMENT_HEX 0
#define ALIGNMENT_BASE64 1 /* from the start of a character */

extern const struct wrapper_format *const alignment_formats[ALIGNMENTS];

void encoded_magic_init(void);
/*
 * A bit for each alignment in which a wrapper may start at a position. Two more bytes must follow
 * that position.
 */
unsigned encoded_magic_at(struct byte_view text, size_t at);
/* The first position before end for which encoded_magic_at() is not 0. Else end. */
size_t encoded_magic_find(struct byte_view text, size_t at, size_t end);
