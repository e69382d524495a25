/* The containers that watched processes run in. */
#pragma once

#include "facts/container.h"
#include "observe/common/program_start.h"
#include "observe/sandboxes/actor.h"

struct containers;

struct containers *containers_new(const struct observer_shared *shared);
void containers_free(struct containers **containers);

/*
 * The container that a cgroup belongs to, not redacted, or NULL. It lasts until the next call. Call
 * it for a cgroup's first event, while the engine still has its record.
 */
const struct container *containers_of_cgroup(struct containers *containers, uint64_t cgroup);

/*
 * Call both for each program that starts: the first before its secrets are learned, and the second
 * afterwards, so that they are redacted. The second returns the id for its exec fact, or NULL.
 */
void containers_set_up(struct containers *containers, const struct actor *actor,
                       const struct program_start *start);
const char *containers_announce(struct containers *containers, const struct actor *actor,
                                const struct program_start *start);

/* Tells enforcement again of every container. */
void containers_share(struct containers *containers);
