/* What an incident remembers, so that it says nothing twice. */
#pragma once

#include "engine/detect/leak.h"

enum note {
    NOTE_LEAKED = 1, /* a value; with no fingerprint, any */
    NOTE_USED,
    NOTE_REPORTED,
};

struct notes {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

/* Returns false if it was there. */
bool notes_add(struct notes *notes, enum note note, uint64_t about);

/* Whether the values that were seen account for all the flow from a leak's source, or for its own.
 */
bool notes_explain_source(const struct notes *notes, const struct leak *leak);
bool notes_explain_flow(const struct notes *notes, const struct leak *leak);
