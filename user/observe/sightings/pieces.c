#include "observe/sightings/pieces.h"

#include <ctype.h>

#define SECRETS_MAX 1024
/* A piece is looked for at every offset, so only in a part of this size. */
#define PART_MAX 1024
/*
 * Programs show up to eight characters of either end of a key, to tell it from others. This is more
 * than those.
 */
#define ENOUGH 20
/* Each character that has left sets a bit. Past this many characters the bits are used again. */
#define POSITIONS 64

struct sent_pieces {
    struct table *positions; /* a bitmap for each sandbox and secret */
};

struct piece_search {
    struct sent_pieces *pieces;
    struct sighting_search *sightings;
    const struct http_part *part;
};

struct sent_pieces *sent_pieces_new(void)
{
    struct sent_pieces *pieces = xalloc(sizeof(*pieces));
    pieces->positions = table_new(SECRETS_MAX, free);
    return pieces;
}

void sent_pieces_free(struct sent_pieces **pieces)
{
    struct sent_pieces *taken = take_ptr(*pieces);
    if (!taken)
        return;
    table_free(&taken->positions);
    free(taken);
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
    const struct piece_search *search = context;
    const struct actor *actor = search->sightings->actor;
    size_t len = piece->end - piece->start;
    fingerprint_t fingerprint;
    if (piece->end <= search->part->context || is_word(search->part->data + piece->start, len) ||
        !credential_claim(actor, piece->owner, &fingerprint))
        return;

    uint64_t key[] = {actor->sandbox->serial, fingerprint};
    uint64_t *seen = table_get(search->pieces->positions, KEY(key))
                         ?: table_put(search->pieces->positions, KEY(key), xalloc(sizeof(*seen)));
    for (size_t i = 0; i < len; i++)
        *seen |= 1ULL << (piece->position + i) % POSITIONS;
    if ((size_t)__builtin_popcountll(*seen) >= MIN(ENOUGH, piece->value_len))
        *array_push(&search->sightings->found) =
            (struct sighting){fingerprint, "pieces", search->part->place,
                              safe_place(actor->shared, search->part->name)};
}

void sent_pieces_search(struct sent_pieces *pieces, struct sighting_search *search,
                        const struct http_part *part)
{
    if (part->len - part->context <= PART_MAX)
        matcher_find_pieces(vault_matcher(search->actor->shared->vault), part->data, part->len,
                            on_piece, &(struct piece_search){pieces, search, part});
}
