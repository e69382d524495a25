/* Searches the bytes that a process writes for secrets, and lists each as a sighting. */
#pragma once

#include "observe/files/origins.h"
#include "protocols/http.h"

struct sightings {
    struct sighting *items;
    size_t count;
    size_t capacity;
};

/* One search, over any number of parts. The sightings' strings last until the event is handled. */
struct sighting_search {
    const struct actor *actor;
    struct sightings found;
    const struct fingerprints *ignored; /* secrets not to list, or NULL */
    bool runner_reads; /* the bytes are printed to a CI runner that obeys "::add-mask::" */

    bool leaves; /* the bytes leave the sandbox. Only then does shapes.h need the next two */
    struct origins *origins;
    struct unfinished_key *unfinished_key;
};

/* Appends a sighting, unless it repeats one of the last few. */
void sightings_add(struct sightings *sightings, const struct sighting *sighting);
/* Lists the known secrets in a part, unless they end within its context. */
void sightings_find(struct sighting_search *search, const struct http_part *part,
                    enum match_mode mode);
/* The same for some of the known secrets only. */
void sightings_find_among(struct sighting_search *search, const struct http_part *part,
                          const struct fingerprints *wanted);

/* The bytes of a write as a part. Its context is those that only repeat earlier ones. */
struct http_part part_of_write(const struct event *event);
struct http_part part_of_unpacked(const struct unpacked *bytes);
