/* Finds SSL_write() in a stripped x86-64 build of BoringSSL, such as Bun has built in. */
#pragma once

#include "inspect/image.h"

/* Reads all the program's code, so ask only where there is reason to expect it. */
bool boringssl_find_write(const struct image *image, uint64_t *offset);
