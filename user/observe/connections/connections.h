/*
 * Follows what watched processes write: to an exit, where it becomes FACT_SEND, or to a channel
 * inside the sandbox, where it becomes FACT_PUT.
 */
#pragma once

#include "observe/containers/followed.h"
#include "observe/tasks/tasks.h"

struct connections;

/* With masks_output, the sandbox's output goes through a masker: see secrets/mask.h. */
struct connections *connections_new(const struct observer_shared *shared,
                                    struct sandboxes *sandboxes, struct tasks *tasks,
                                    struct origins *origins, struct followed *followed,
                                    bool masks_output);
void connections_free(struct connections **connections);

/*
 * For the events about channels and lookups. Returns the channel that was written to, as facts name
 * it, or 0.
 */
uint64_t connections_on_traffic(struct connections *connections, const struct actor *actor,
                                const struct event *event);

void connections_on_fork(struct connections *connections, const struct actor *actor,
                         const struct event *event);
void connections_on_exec(struct connections *connections, const struct actor *actor,
                         const struct event *event);
void connections_on_input(struct connections *connections, const struct actor *actor,
                          const struct event *event);
/* Reports what the process has left waiting. Call it before the task is freed. */
void connections_on_exit(struct connections *connections, const struct actor *actor);

/* Reports what has waited long enough for its end or its socket. */
void connections_expire(struct connections *connections, uint64_t boottime);
/* Reports all that is still waiting. */
void connections_finish(struct connections *connections);
