/* A secret that leaves a few characters at a time, each piece too short to be a match. */
#include <ctype.h>

#include "observe/stage/connection.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"

#define SECRETS_MAX 1024
/* A piece is looked for at every offset, so only in a part of this size. */
#define PART_MAX 1024
/* More than a program shows of a key to tell it from another: eight characters of either end. */
#define ENOUGH 20
/* A bit for each character, and for those past this many the bits are used again. */
#define POSITIONS 64

struct search {
    struct draft *draft;
    const struct http_part *part;
};

void pieces_init(struct observer *observer)
{
    observer->pieces = table_new(SECRETS_MAX, free);
}

/* A passphrase may hold words, which ordinary text has too. */
static bool is_word(const char *text, size_t len)
{
    size_t lower = 1;
    while (lower < len && !isdigit((unsigned char)text[lower]) &&
           !isupper((unsigned char)text[lower]))
        lower++;
    return lower == len && !isdigit((unsigned char)*text);
}

static void on_piece(const struct value_piece *piece, void *context)
{
    const struct search *search = context;
    const struct actor *actor = search->draft->actor;
    size_t len = piece->end - piece->start;
    fingerprint_t fingerprint;
    if (piece->end <= search->part->context || is_word(search->part->data + piece->start, len) ||
        !vault_claim(actor, &(struct value_match){.owner = piece->owner}, &fingerprint))
        return;

    uint64_t key[] = {actor->sandbox->serial, fingerprint};
    uint64_t *seen = table_get(actor->observer->pieces, KEY(key))
                         ?: table_put(actor->observer->pieces, KEY(key), xalloc(sizeof(*seen)));
    for (size_t i = 0; i < len; i++)
        *seen |= 1ULL << (piece->position + i) % POSITIONS;
    if ((size_t)__builtin_popcountll(*seen) >= MIN(ENOUGH, piece->value_len))
        *array_push(&search->draft->sightings) =
            (struct sighting){fingerprint, "pieces", search->part->place,
                              safe_place(actor->observer, search->part->name)};
}

void draft_search_pieces(struct draft *draft, const struct http_part *part)
{
    if (part->len - part->context <= PART_MAX)
        matcher_find_pieces(draft->actor->observer->vault.matcher, part->data, part->len, on_piece,
                            &(struct search){draft, part});
}
