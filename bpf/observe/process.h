/* Which processes are watched, and their forks, execs and exits. */
#pragma once

#include "lib/scratch.h"
#include "lib/task.h"

/*
 * Whether the running process, which has this key, is one of credtrace's own. A monitor can be
 * inside its own scope.
 */
bool is_own_process(u32 key);

/*
 * Starts to track the running process. It is older than a monitor, or was moved into its cgroup, or
 * is the chosen parent.
 */
int adopt_current(void);

/* At the exec of an unwatched process: starts to track it if it is in one of new_containers. */
int adopt_container_process(void);

/* Whether the running process is the one whose children are watched. */
SHARED_INLINE bool is_chosen_parent(void)
{
    struct bpf_pidns_info ids;
    bool forks_own = shared.forking_own && bpf_get_current_pid_tgid() >> 32 == shared.self;
    return settings.scope == WATCH_CHILDREN && !forks_own &&
           !bpf_get_ns_current_pid_tgid(settings.pidns_device, settings.pidns_inode, &ids,
                                        sizeof(ids)) &&
           ids.tgid == settings.parent;
}

/* For the running process, which has this key and is not tracked. */
SHARED_INLINE bool is_to_be_adopted(u32 key)
{
    if (settings.scope == WATCH_CHILDREN)
        return settings.watches_parent && !shared.parent_adopted && is_chosen_parent();
    if (settings.scope == WATCH_CGROUP && bpf_current_task_under_cgroup(&watched_cgroup, 0) != 1)
        return false;
    return !is_own_process(key);
}

/* The running process, or NULL if it is not watched. Unwatched tasks pay for this test alone. */
SHARED_INLINE struct tracked_process *current_process(void)
{
    u32 key = bpf_get_current_pid_tgid() >> 32;
    struct tracked_process *p = bpf_map_lookup_elem(&processes, &key);
    if (p || !is_to_be_adopted(key))
        return p;
    adopt_current();
    return bpf_map_lookup_elem(&processes, &key);
}

/*
 * For a process that current_process() did not find: whether it is in the enforced cgroup, and is
 * missing only because the map of processes was full.
 */
SHARED_INLINE bool is_untracked_under_enforcement(void)
{
    return settings.enforced_cgroup && shared.losses[LOSS_PROCESS_TABLE] &&
           bpf_current_task_under_cgroup(&watched_cgroup, 0) == 1 &&
           !is_own_process(bpf_get_current_pid_tgid() >> 32);
}

/* child is the address of the new process's task. parent is NULL if it is not watched. */
int observe_fork(struct tracked_process *parent, u64 child);

int observe_exec(struct hook_scratch *s, struct tracked_process *p);

/* The running thread is exiting. It need not be a watched one. */
int observe_thread_exit(void);
