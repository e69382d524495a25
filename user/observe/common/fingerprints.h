/* Lists of credentials, by fingerprint. A zeroed list is empty. */
#pragma once

#include "base/array.h"
#include "facts/fact.h"

struct fingerprints {
    fingerprint_t *items;
    size_t count;
    size_t capacity;
};

void fingerprints_add(struct fingerprints *list, fingerprint_t fingerprint);
void fingerprints_add_all(struct fingerprints *list, const struct fingerprints *more);
bool fingerprints_have(const struct fingerprints *list, fingerprint_t fingerprint);
/* Sorts the list, and leaves each fingerprint in it once. */
void fingerprints_tidy(struct fingerprints *list);
void fingerprints_free(struct fingerprints *list);
