/* Looks up functions by name in an ELF symbol table. */
#pragma once

#include "inspect/image.h"

struct symbol {
    const char *name;
    uint64_t address; /* 0 unless the file defines it */
    uint64_t size;
};

/* Fills in those symbols that the table with this section name defines. */
void symbols_find(const struct image *image, const char *table, struct symbol *symbols,
                  size_t count);
