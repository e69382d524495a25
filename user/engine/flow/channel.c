#include "engine/flow/channel.h"

/* While a sandbox has no more channels than this, a pipe is kept in case it has a second reader. */
#define MIN_CHANNELS_TO_SWEEP 512

void channel_index_init(struct channel_index *index, const struct processes *processes)
{
    /* The index needs no limit of its own: each channel in it counts against a sandbox's. */
    *index = (struct channel_index){table_new(SIZE_MAX, NULL), processes};
}

void channel_index_free(struct channel_index *index)
{
    table_free(&index->by_id);
}

struct marked_channel *channel_find(const struct channel_index *index, uint64_t id)
{
    return table_peek(index->by_id, KEY(id));
}

static void channel_free(void *value)
{
    struct marked_channel *channel = value;
    table_remove(channel->owner->index->by_id, KEY(channel->id));
    mark_free(&channel->mark);
    free(channel->name);
    free(channel);
}

void channel_remove(struct channel_index *index, uint64_t id)
{
    struct marked_channel *channel = channel_find(index, id);
    if (channel)
        channel_free(pinned_lru_take(&channel->owner->owned, id));
}

void channels_init(struct sandbox_channels *channels, struct channel_index *index,
                   struct totals *totals)
{
    *channels = (struct sandbox_channels){.index = index, .totals = totals};
    pinned_lru_init(&channels->owned, "engine_channels", MAX_CHANNELS, channel_free);
}

void channels_free(struct sandbox_channels *channels)
{
    pinned_lru_free(&channels->owned);
}

static void give_to(struct marked_channel *channel, struct sandbox_channels *owner)
{
    channel->owner = owner;
    if (pinned_lru_add(&owner->owned, channel->id, channel))
        totals_add_loss(owner->totals, "channels_evicted", 1);
}

/*
 * No fact says that a pipe or socket is closed. The engine assumes so once the channel has been
 * read and its writer has exited.
 */
static bool is_finished(const struct marked_channel *channel, uint64_t now)
{
    if (!mark_is_live(&channel->mark, now))
        return true;
    return channel->type != HOP_FILE && channel->taken &&
           pinned_lru_count(&channel->owner->owned) > MIN_CHANNELS_TO_SWEEP &&
           !processes_peek(channel->owner->index->processes, channel->writer);
}

/*
 * Each new channel pays for a look at the two least recently used ones. A finished one is removed,
 * and any other moves to the back, so that the next look reaches different ones.
 */
static void sweep(struct table *table, uint64_t now)
{
    for (int i = 0; i < 2 && table_count(table); i++) {
        struct table_entry *entry = table_first(table);
        const struct marked_channel *channel = table_value(entry);
        if (is_finished(channel, now))
            table_remove_entry(table, entry);
        else if (table_count(table) < table_limit(table))
            table_get(table, KEY(channel->id));
    }
}

struct marked_channel *channel_for_put(struct sandbox_channels *channels,
                                       const struct fact_context *context,
                                       const struct channel_fact *put)
{
    struct marked_channel *channel = channel_find(channels->index, put->channel);
    if (channel) {
        pinned_lru_get(&channel->owner->owned, channel->id);
    } else {
        sweep(channels->owned.pinned, context->now);
        sweep(channels->owned.recent, context->now);
        channel = xalloc(sizeof(*channel));
        channel->id = put->channel;
        give_to(channel, channels);
        table_put(channels->index->by_id, KEY(channel->id), channel);
    }
    channel->writer = context->process->lineage->id;
    channel->taken = false;
    channel->type = put->type;
    if (put->name) {
        free(channel->name);
        channel->name = xstrdup(put->name);
    }
    return channel;
}

void channels_hand_over_files(struct sandbox_channels *from, struct sandbox_channels *to)
{
    struct table *tables[] = {from->owned.pinned, from->owned.recent};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        table_each(entry, tables[i]) {
            const struct marked_channel *channel = table_value(entry);
            if (channel->type == HOP_FILE)
                give_to(table_take(tables[i], KEY(channel->id)), to);
        }
    }
}
