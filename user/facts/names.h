/* The words for each enum that a fact holds, for code that maps them both ways. */
#pragma once

#include "facts/fact.h"

struct names {
    const char *const *items;
    size_t count;
};

extern const struct names fact_type_names;
extern const struct names place_names;
extern const struct names source_type_names;
extern const struct names hop_type_names;
extern const struct names exit_type_names;
extern const struct names transport_names;
extern const struct names tls_state_names;
extern const struct names reading_names;

const char *names_word(const struct names *names, unsigned value);
/* The value that len bytes of word stand for, or -1. */
int names_find(const struct names *names, const char *word, size_t len);
