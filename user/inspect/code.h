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
    size_t len; /* it includes the NUL if the text must end a C string */
    /* 0 if not found. A text that starts with '/' gives the address of the whole path. */
    uint64_t address;
    bool may_guess; /* a function's start may be guessed, as a wrong probe does no harm */
    struct function functions[MENTIONS_MAX];
    size_t count;
};

/* Fills in the addresses, in one pass over the file's constants. */
void code_find_strings(const struct image *image, struct mention *mentions, size_t count);
/* Fills in the functions of each string that was found, in one pass over the code. x86-64 only. */
void code_find_mentions(const struct image *image, struct mention *mentions, size_t count);
/* Finds the function around an address in the unwind tables, which a stripped file still has. */
bool code_find_function(const struct image *image, uint64_t address, struct function *function);
