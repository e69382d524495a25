/* What is known of one sandbox. A credential or name learned in one says nothing about another. */
#pragma once

#include "engine/credentials/store.h"
#include "engine/destinations/resolved_names.h"
#include "engine/processes/lineage.h"
#include "engine/sandbox/containers.h"

struct sandbox {
    char *id; /* NULL for the facts that name no sandbox */
    struct folders folders;
    struct credential_store credentials;
    struct resolved_names names;
    struct container_set containers;
    struct totals totals;
};

/* whole is the totals of the whole watch. The sandbox points into itself, so it must not move. */
void sandbox_init(struct sandbox *sandbox, const char *id, struct totals *whole, uint64_t now);
void sandbox_free(struct sandbox *sandbox);

void sandbox_describe(struct sandbox *sandbox, const struct sandbox_fact *fact);
/* A program starts in this directory. The first program's directory is what "./" means in rules. */
void sandbox_note_start(struct sandbox *sandbox, const struct rules *rules, const char *directory);

/* The container that a process runs in, or NULL. */
static inline const struct container *sandbox_container(const struct sandbox *sandbox,
                                                        const struct lineage *lineage)
{
    return container_set_find(&sandbox->containers, lineage->image->container);
}

/* The hosts that are allowed for a process. */
static inline const struct hosts *sandbox_allowed(const struct sandbox *sandbox,
                                                  const struct rules *rules,
                                                  const struct lineage *lineage)
{
    return container_set_allowed(&sandbox->containers, rules, lineage->image->container);
}
