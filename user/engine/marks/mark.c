#include "engine/marks/mark.h"

#include "engine/bounds.h"

static bool is_live(const struct mark_entry *entry, uint64_t now)
{
    return entry->source->credentials.count && now < entry->expires;
}

static void release(struct mark_entry *entry)
{
    source_unref(&entry->source);
    hop_chain_unref(&entry->chain);
}

static struct mark_entry copy_of(const struct mark_entry *entry)
{
    source_ref(entry->source);
    hop_chain_ref(entry->chain);
    return *entry;
}

/*
 * Joins two entries for the same source. Data that comes round again keeps its first, shorter chain
 * of hops.
 */
static void merge(struct mark_entry *held, const struct mark_entry *entry)
{
    uint64_t expires = MAX(held->expires, entry->expires);
    bool judged = held->judged && entry->judged;
    bool plain = held->plain || entry->plain;
    bool disguised = held->disguised || entry->disguised;
    bool is_newer = entry->source != held->source &&
                    entry->source->credentials.count >= held->source->credentials.count;
    if (entry->strength < held->strength || (entry->strength == held->strength && is_newer)) {
        struct mark_entry copy = copy_of(entry);
        release(held);
        *held = copy;
    }
    held->expires = expires;
    held->judged = judged;
    held->plain = plain;
    held->disguised = disguised;
}

bool mark_add(struct mark *mark, const struct mark_entry *entry)
{
    size_t carried = entry->source->credentials.count;
    array_each(held, mark) {
        if (held->source->key == entry->source->key) {
            merge(held, entry);
            return true;
        }
        carried += held->source->credentials.count;
    }
    /* Evicting from the middle keeps both what came before a flood and the latest entries. */
    size_t count = mark->count;
    while (mark->count == MAX_MARK_ENTRIES || carried > MAX_CARRIED) {
        struct mark_entry *middle = &mark->items[mark->count / 2];
        carried -= middle->source->credentials.count;
        mark_remove(mark, middle);
    }
    *array_push(mark) = copy_of(entry);
    return mark->count > count;
}

void mark_copy(struct mark *mark, const struct mark *original)
{
    array_each(entry, original)
        *array_push(mark) = copy_of(entry);
}

void mark_remove(struct mark *mark, struct mark_entry *entry)
{
    release(entry);
    array_remove(mark, entry - mark->items);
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
    array_each(entry, mark)
        release(entry);
    array_free(mark);
}

bool mark_is_live(const struct mark *mark, uint64_t now)
{
    array_each(entry, mark) {
        if (is_live(entry, now))
            return true;
    }
    return false;
}

const struct mark_entry *mark_find(const struct mark *mark, fingerprint_t fingerprint)
{
    const struct mark_entry *found = NULL;
    array_each(entry, mark) {
        if (!source_holds(entry->source, fingerprint))
            continue;
        if (mark_entry_is_firm(entry))
            return entry;
        found = found ?: entry;
    }
    return found;
}

bool mark_entry_is_firm(const struct mark_entry *entry)
{
    return entry->strength == MARK_STRONG && !source_is_tentative(entry->source);
}
