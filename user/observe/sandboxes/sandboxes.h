/* All sandboxes: which one a cgroup belongs to, and when one has ended. */
#pragma once

#include "observe/sandboxes/sandbox.h"

struct sandboxes;

typedef void sandbox_visitor(struct observed_sandbox *sandbox, void *context);

/* With an id, every process is in that one sandbox. With NULL, sandboxes come from cgroups. */
struct sandboxes *sandboxes_new(const struct observer_shared *shared, const char *id,
                                const char *type);
void sandboxes_free(struct sandboxes **sandboxes);

/* NULL if sandboxes come from cgroups. */
struct observed_sandbox *sandboxes_only(const struct sandboxes *sandboxes);
/* Makes the sandbox if it is new. */
struct observed_sandbox *sandboxes_of_cgroup(struct sandboxes *sandboxes, uint64_t cgroup);
/* By what /proc says now. NULL if the process is gone. */
struct observed_sandbox *sandboxes_of_process(struct sandboxes *sandboxes, pid_t pid);
/* NULL if it has ended. */
struct observed_sandbox *sandboxes_find(const struct sandboxes *sandboxes, const char *id);
/* For a lease of the broker's. NULL if the id is taken or there is no room. */
struct observed_sandbox *sandboxes_add_leased(struct sandboxes *sandboxes, const char *id);
void sandboxes_each(const struct sandboxes *sandboxes, sandbox_visitor *visit, void *context);

/* Reports and frees the sandboxes that have been empty for a while. Visits each beforehand. */
void sandboxes_end_empty(struct sandboxes *sandboxes, uint64_t boottime,
                         sandbox_visitor *before_end, void *context);
