/* Finds functions in Go programs by the runtime's own table (pclntab), which stripping leaves. */
#pragma once

#include "inspect/image.h"

bool golang_built(const struct image *image);
/*
 * The place in the file that each call of the function passes once, with its arguments still in
 * their registers. Needs Go 1.18 or later.
 */
bool golang_find(const struct image *image, const char *function, uint64_t *offset);
