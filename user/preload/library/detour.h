/*
 * Diverts a function of the executable that its callers reach without the loader. Only on x86-64.
 */
#pragma once

#include <stdint.h>

#define DETOUR_PAGE 4096

/* A new, writable page that a five-byte jump from the function can reach, or NULL. */
uint8_t *detour_page_near(const uint8_t *function);

/*
 * Makes function jump to replacement, and returns the address by which to call the original. Leaves
 * it alone, and returns NULL, unless it starts with instructions that can run from anywhere. No
 * other thread may exist yet.
 */
void *detour_install(void *function, void *replacement);
