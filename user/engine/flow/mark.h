/* The mark on a process or channel: a strand for each source whose data may have reached it. */
#pragma once

#include "engine/flow/source.h"
#include "engine/flow/trail.h"

/* From the strongest. */
enum ambience {
    AMBIENT_NO,
    AMBIENT_HERE,   /* an application loaded the file, and has passed nothing on */
    AMBIENT_ALWAYS, /* a shell did, or a server: all that they write would count otherwise */
};

struct strand {
    struct source *source;
    struct trail *trail;
    uint64_t expires;
    uint64_t channel; /* that it was last taken from, or 0 */
    enum ambience ambience;
    bool plain;     /* the value itself made the last hop, so nothing on the way disguised it */
    bool disguised; /* some hop carried it without its value in sight */
    bool judged; /* at a send to the network: what is printed after that is taken for the reply */
};

struct mark {
    struct strand *items;
    size_t count;
    size_t capacity;
};

/* Copies the strand. Returns false if another had to make room. */
bool mark_add(struct mark *mark, const struct strand *strand);
/* Into an empty mark. */
void mark_copy(struct mark *mark, const struct mark *original);
void mark_remove(struct mark *mark, struct strand *strand);
/* Removes the strands that have aged out or been spent. */
void mark_prune(struct mark *mark, uint64_t now);
void mark_free(struct mark *mark);

bool mark_is_live(const struct mark *mark, uint64_t now);
/* The strongest strand that carries a credential, or NULL. */
const struct strand *mark_find(const struct mark *mark, fingerprint_t fingerprint);
/* Whether flow along it is a strong sign: it is neither ambient nor tentative. */
bool strand_is_firm(const struct strand *strand);
