/* Grams: the eight-byte pieces by which the filter and the index know a text. */
#pragma once

#include <string.h>

#include "value_filter.h"

static inline u64 gram_at(const char *text)
{
    u64 gram;
    memcpy(&gram, text, sizeof(gram));
    return gram;
}
