/* Finds functions in a stripped file, by the constant strings that their code refers to. */
#pragma once

#include "inspect/image.h"

#define MENTIONS_MAX 16

/* Where a function lies in the file. */
struct function {
    uint64_t offset, size;
};

/* A string among the file's constants, and the functions that load its address. */
struct mention {
    const char *text;
    size_t len;       /* with the NUL, for the end of a C string */
    uint64_t address; /* 0 if there is none; if the text starts with a slash, the whole path's */
    bool may_guess;   /* where a function starts: a probe on the wrong one would do no harm */
    struct function functions[MENTIONS_MAX];
    size_t count;
};

/* Fills in the addresses, in one pass over the file's constants. */
void code_find_strings(const struct image *image, struct mention *mentions, size_t count);
/* Fills in the functions of each that has an address, in one pass over the code. x86-64 only. */
void code_find_mentions(const struct image *image, struct mention *mentions, size_t count);
/* The function around an address, from the table for unwinding the stack, which stripping leaves.
 */
bool code_find_function(const struct image *image, uint64_t address, struct function *function);
