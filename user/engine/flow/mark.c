#include "engine/flow/mark.h"

#include "engine/bounds.h"

static bool is_live(const struct strand *strand, uint64_t now)
{
    return strand->source->credentials.count && now < strand->expires;
}

static void release(struct strand *strand)
{
    source_unref(&strand->source);
    trail_unref(&strand->trail);
}

static struct strand copy_of(const struct strand *strand)
{
    source_ref(strand->source);
    trail_ref(strand->trail);
    return *strand;
}

/* Data that comes round again keeps its first, shorter trail. */
static void merge(struct strand *held, const struct strand *strand)
{
    uint64_t expires = MAX(held->expires, strand->expires);
    bool judged = held->judged && strand->judged;
    bool plain = held->plain || strand->plain;
    bool disguised = held->disguised || strand->disguised;
    bool is_newer = strand->source != held->source &&
                    strand->source->credentials.count >= held->source->credentials.count;
    if (strand->ambience < held->ambience || (strand->ambience == held->ambience && is_newer)) {
        struct strand copy = copy_of(strand);
        release(held);
        *held = copy;
    }
    held->expires = expires;
    held->judged = judged;
    held->plain = plain;
    held->disguised = disguised;
}

bool mark_add(struct mark *mark, const struct strand *strand)
{
    size_t carried = strand->source->credentials.count;
    array_each(held, mark) {
        if (held->source->key == strand->source->key) {
            merge(held, strand);
            return true;
        }
        carried += held->source->credentials.count;
    }
    /* Taking from the middle keeps what came before a flood, and the latest. */
    size_t count = mark->count;
    while (mark->count == MAX_STRANDS || carried > MAX_CARRIED) {
        struct strand *middle = &mark->items[mark->count / 2];
        carried -= middle->source->credentials.count;
        mark_remove(mark, middle);
    }
    *array_push(mark) = copy_of(strand);
    return mark->count > count;
}

void mark_copy(struct mark *mark, const struct mark *original)
{
    array_each(strand, original)
        *array_push(mark) = copy_of(strand);
}

void mark_remove(struct mark *mark, struct strand *strand)
{
    release(strand);
    array_remove(mark, strand - mark->items);
}

void mark_prune(struct mark *mark, uint64_t now)
{
    for (size_t i = mark->count; i-- > 0;) {
        if (!is_live(&mark->items[i], now))
            mark_remove(mark, &mark->items[i]);
    }
}

void mark_free(struct mark *mark)
{
    array_each(strand, mark)
        release(strand);
    array_free(mark);
}

bool mark_is_live(const struct mark *mark, uint64_t now)
{
    array_each(strand, mark) {
        if (is_live(strand, now))
            return true;
    }
    return false;
}

const struct strand *mark_find(const struct mark *mark, fingerprint_t fingerprint)
{
    const struct strand *found = NULL;
    array_each(strand, mark) {
        if (!source_holds(strand->source, fingerprint))
            continue;
        if (strand_is_firm(strand))
            return strand;
        found = found ?: strand;
    }
    return found;
}

bool strand_is_firm(const struct strand *strand)
{
    return strand->ambience == AMBIENT_NO && !source_is_tentative(strand->source);
}
