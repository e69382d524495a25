#include "engine/marks/hop_chain.h"

#include "base/text.h"
#include "engine/bounds.h"

/* A chain that is too long keeps its start and its last two hops, and drops the middle. */
static struct hop_chain *add_hop(struct hop_chain *before, struct hop hop)
{
    while (before && before->length >= MAX_HOPS - (hop.process.pid ? 0 : 1))
        before = before->before;

    size_t size = hop.name ? strlen(hop.name) + 1 : 0;
    struct hop_chain *chain = xalloc(sizeof(*chain) + size);
    chain->refs = 1;
    chain->length = before ? before->length + 1 : 1;
    chain->before = hop_chain_ref(before);
    chain->hop = hop;
    if (hop.name)
        chain->hop.name = memcpy(chain->name, hop.name, size);
    return chain;
}

struct hop_chain *hop_chain_extend(struct hop_chain *before, const char *type, const char *name)
{
    return add_hop(before, (struct hop){.type = type, .name = name});
}

struct hop_chain *hop_chain_add_process(struct hop_chain *before, struct process_id id,
                                        const char *executable)
{
    if (before && process_id_equal(before->hop.process, id) &&
        text_equal(before->hop.name, executable))
        return hop_chain_ref(before);
    return add_hop(before, (struct hop){"process", executable, id});
}

struct hop_chain *hop_chain_ref(struct hop_chain *chain)
{
    if (chain)
        chain->refs++;
    return chain;
}

void hop_chain_unref(struct hop_chain **chain)
{
    struct hop_chain *next = take_ptr(*chain);
    while (next && !--next->refs) {
        struct hop_chain *gone = next;
        next = gone->before;
        free(gone);
    }
}
