/*
 * The files, pipes and sockets that carry a mark. Any sandbox may read a channel, but it counts
 * against the limit of the sandbox that wrote to it first, so no sandbox can evict another's.
 */
#pragma once

#include "engine/sandbox/context.h"

/* Every sandbox's channels, by id. */
struct channel_index {
    struct table *by_id;
    const struct processes *processes; /* tells whether a pipe's writer is gone */
};

/* The channels that one sandbox owns, and its way to those of the others. */
struct sandbox_channels {
    struct pinned_lru owned;
    struct channel_index *index;
    struct totals *totals; /* counts evictions */
};

struct marked_channel {
    uint64_t id;
    enum hop_type type;
    char *name;
    struct mark mark;
    struct process_id writer; /* the last one */
    bool taken;               /* it has been read since the last write */
    struct sandbox_channels *owner;
};

void channel_index_init(struct channel_index *index, const struct processes *processes);
/* Free every sandbox's channels first. */
void channel_index_free(struct channel_index *index);
struct marked_channel *channel_find(const struct channel_index *index, uint64_t id);
void channel_remove(struct channel_index *index, uint64_t id);

void channels_init(struct sandbox_channels *channels, struct channel_index *index,
                   struct totals *totals);
void channels_free(struct sandbox_channels *channels);
/* Finds the channel that a put names, or adds it to this sandbox's. */
struct marked_channel *channel_for_put(struct sandbox_channels *channels,
                                       const struct fact_context *context,
                                       const struct channel_fact *put);
/* A marked file outlives the sandbox that wrote it, so a sandbox that ends hands its files over. */
void channels_hand_over_files(struct sandbox_channels *from, struct sandbox_channels *to);
