/* The containers of one sandbox, and how rules select them. */
#pragma once

#include "base/table.h"
#include "facts/container.h"
#include "rules/rules.h"

struct known_container {
    struct container about;
    struct hosts allow; /* all that it is allowed; empty if it has no allowlist of its own */
};

/* A zeroed set is empty. */
struct container_set {
    struct table *by_id;
    struct known_container *whole; /* the container or pod that the sandbox is, or NULL */
};

void container_set_learn(struct container_set *set, const struct rules *rules,
                         const struct container_fact *fact);
/* Works out the containers' allowlists again. */
void container_set_apply_rules(struct container_set *set, const struct rules *rules);
void container_set_free(struct container_set *set);

/* These two take the id in a process's image. For NULL, they answer for the whole sandbox. */
const struct container *container_set_find(const struct container_set *set, const char *id);
const struct hosts *container_set_allowed(const struct container_set *set,
                                          const struct rules *rules, const char *id);

/* Calls visit for each value of a container's field, until it returns true. Returns whether it did.
 */
bool container_visit_field(const struct container *container, enum field field,
                           bool (*visit)(const char *value, void *context), void *context);
bool container_has_allowlist(const struct container *container,
                             const struct container_allowlist *allowlist);
