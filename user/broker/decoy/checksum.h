/* The checksums that some vendors put in their tokens, and that clients and scanners verify. */
#pragma once

#include "base/buffer.h"

/* If the token is of a form that ends in a checksum, makes that checksum right. */
void checksum_repair(struct buffer *token);
