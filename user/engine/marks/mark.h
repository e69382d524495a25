/* The mark on a process or channel: a strand for each source whose data may have reached it. */
#pragma once

#include "engine/marks/hop_chain.h"
#include "engine/marks/source.h"

/* From the strongest. */
enum mark_strength {
    MARK_STRONG,
    MARK_AMBIENT_UNTIL_PASSED, /* an application loaded the file, and has passed nothing on */
    MARK_AMBIENT, /* a shell did, or a server: all that they write would count otherwise */
};

struct mark_entry {
    struct source *source;
    struct hop_chain *chain;
    uint64_t expires;
    uint64_t channel; /* that it was last taken from, or 0 */
    enum mark_strength strength;
    bool plain;     /* the value itself made the last hop, so nothing on the way disguised it */
    bool disguised; /* some hop carried it without its value in sight */
    bool judged; /* at a send to the network: what is printed after that is taken for the reply */
};

struct mark {
    struct mark_entry *items;
    size_t count;
    size_t capacity;
};

/* Copies the strand. Returns false if another had to make room. */
bool mark_add(struct mark *mark, const struct mark_entry *entry);
/* Into an empty mark. */
void mark_copy(struct mark *mark, const struct mark *original);
void mark_remove(struct mark *mark, struct mark_entry *entry);
/* Removes the strands that have aged out or been spent. */
void mark_prune(struct mark *mark, uint64_t now);
void mark_free(struct mark *mark);

bool mark_is_live(const struct mark *mark, uint64_t now);
/* The strongest strand that carries a credential, or NULL. */
const struct mark_entry *mark_find(const struct mark *mark, fingerprint_t fingerprint);
/* Whether flow along it is a strong sign: it is neither ambient nor tentative. */
bool mark_entry_is_firm(const struct mark_entry *entry);
