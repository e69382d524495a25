/* Adds up a secret that leaves a few characters at a time, each piece too short to be a match. */
#pragma once

#include "observe/sightings/sightings.h"

/* Which characters of each secret have left each sandbox. */
struct sent_pieces;

struct sent_pieces *sent_pieces_new(void);
void sent_pieces_free(struct sent_pieces **pieces);
/* Notes the pieces in a part, and lists a sighting once enough of one secret has left. */
void sent_pieces_search(struct sent_pieces *pieces, struct sighting_search *search,
                        const struct http_part *part);
