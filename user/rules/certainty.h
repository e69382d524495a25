/*
 * Matches a kind's "certain" key: the values that are known to be the issuer's although they have
 * none of its shapes. Any other value may belong to a private server that uses the issuer's
 * variable or file.
 */
#pragma once

#include "base/array.h"
#include "rules/shape.h"

struct certainty {
    struct strings names; /* glob_text() patterns for its variable or key; without any, all fit */
    struct shape *value;  /* what all of the value must match, or NULL */
};

struct certainties {
    struct certainty *items;
    size_t count;
    size_t capacity;
};

/* name may be NULL. */
bool certainties_match(const struct certainties *list, const char *name, const char *value,
                       size_t len);
void certainties_free(struct certainties *list);
