/* A quick test of where a container's first bytes may stand in base64 or hex. */
#pragma once

#include "protocols/content/formats/formats.h"

/* The ways to read a run. In base64, a byte starts at one of three places in a character. */
#define SPELLINGS 4
#define SPELLING_HEX 0
#define SPELLING_BASE64 1 /* from the start of a character */

extern const struct format *const spellings[SPELLINGS];

void prefixes_init(void);
/* A bit for each spelling in which a container may start at a position. Two more bytes must follow.
 */
unsigned prefixes_at(struct span text, size_t at);
/* The first position before end for which prefixes_at() is not 0. Else end. */
size_t prefixes_find(struct span text, size_t at, size_t end);
