/* What an incident remembers of its leaks, logins and alerts, so that it reports nothing twice. */
#pragma once

#include "engine/detect/leak.h"

enum note {
    NOTE_LEAKED = 1, /* a credential's value leaked; about 0 means that any did */
    NOTE_USED,
    NOTE_REPORTED,
};

struct notes {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

/*
 * about is a fingerprint, or for NOTE_REPORTED a hash. Returns false if the note was there already.
 */
bool notes_add(struct notes *notes, enum note note, uint64_t about);

/* Whether the values that were seen explain all the flow from a leak's source. */
bool notes_explain_source(const struct notes *notes, const struct leak *leak);
/* Whether they explain the flow of the leak's own credential, or that credential has been spent. */
bool notes_explain_flow(const struct notes *notes, const struct leak *leak);
