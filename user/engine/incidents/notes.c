#include "engine/incidents/notes.h"

#define MAX_NOTES ((size_t)4 * MAX_NAMED)

static uint64_t spell(enum note note, uint64_t about)
{
    return about << 2 | note;
}

static bool has_note(const struct notes *notes, enum note note, uint64_t about)
{
    array_each(held, notes) {
        if (*held == spell(note, about))
            return true;
    }
    return false;
}

/* A full list is emptied. That can repeat an alert, but cannot hide one. */
bool notes_add(struct notes *notes, enum note note, uint64_t about)
{
    if (has_note(notes, note, about))
        return false;
    if (notes->count == MAX_NOTES)
        notes->count = 0;
    *array_push(notes) = spell(note, about);
    return true;
}

static bool any_has_note(const struct notes *notes, const struct source *source, enum note note)
{
    array_each(credential, &source->credentials) {
        if (has_note(notes, note, (*credential)->fingerprint))
            return true;
    }
    return false;
}

bool notes_explain_source(const struct notes *notes, const struct leak *leak)
{
    const struct source *source = leak->source;
    if (source_is_spendable(source))
        return false;
    return any_has_note(notes, source, NOTE_LEAKED) ||
           (source->kind == BY_FILE && !leak->stands_alone &&
            any_has_note(notes, source, NOTE_USED));
}

bool notes_explain_flow(const struct notes *notes, const struct leak *leak)
{
    fingerprint_t fingerprint = leak->credential->fingerprint;
    /*
     * A read of a process's memory has a placeholder for its credential. Once a real value has
     * leaked, the placeholder adds nothing.
     */
    if (leak->source->kind == BY_PROCESS && !leak->credential->scanned &&
        has_note(notes, NOTE_LEAKED, 0))
        return true;
    return !source_holds(leak->source, fingerprint) || has_note(notes, NOTE_LEAKED, fingerprint) ||
           has_note(notes, NOTE_USED, fingerprint);
}
