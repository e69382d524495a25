/*
 * The mark on a process or channel. It has an entry for each source whose data may have reached it.
 */
#pragma once

#include "engine/marks/hop_chain.h"
#include "engine/marks/source.h"

/*
 * From the strongest to the weakest. An ambient file, such as .env, is one that applications load
 * all the time, so reading one says little.
 */
enum mark_strength {
    MARK_STRONG,
    MARK_AMBIENT_UNTIL_PASSED, /* an application read one; strong again if it passes data on */
    MARK_AMBIENT,              /* a shell or a server read one; stays weak wherever it goes */
};

struct mark_entry {
    struct source *source;
    struct hop_chain *chain;
    uint64_t expires;
    uint64_t channel; /* the channel that the entry was last read from, or 0 */
    enum mark_strength strength;
    bool plain;     /* the last hop carried the value itself, so it arrived undisguised */
    bool disguised; /* some hop carried it without its value in sight */
    bool judged; /* a send to the network was judged by it; later output is taken to be the reply */
};

struct mark {
    struct mark_entry *items;
    size_t count;
    size_t capacity;
};

/* Adds a copy of the entry. Returns false if another entry was evicted to make room. */
bool mark_add(struct mark *mark, const struct mark_entry *entry);
/* Copies every entry into a mark that is empty. */
void mark_copy(struct mark *mark, const struct mark *original);
void mark_remove(struct mark *mark, struct mark_entry *entry);
/* Removes the entries that have expired, or whose credentials are all spent. */
void mark_prune(struct mark *mark, uint64_t now);
void mark_free(struct mark *mark);

bool mark_is_live(const struct mark *mark, uint64_t now);
/* The first firm entry that carries a credential, or else the first weak one, or NULL. */
const struct mark_entry *mark_find(const struct mark *mark, fingerprint_t fingerprint);
/* Whether flow from the entry is strong evidence: it is neither ambient nor tentative. */
bool mark_entry_is_firm(const struct mark_entry *entry);
