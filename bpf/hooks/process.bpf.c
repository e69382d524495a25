/* The scheduler's tracepoints on fork, exec and exit. */
#include "observe/process.h"

#include "hooks/arch.h"
#include "observe/blind_spot.h"

/* (parent, child) */
SEC("raw_tp/sched_process_fork")
int on_fork(u64 *args)
{
    struct tracked_process *p = current_process();
    if ((p || is_chosen_parent()) && is_group_leader((const void *)args[1]))
        observe_fork(p, args[1]);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(void *args _unused_)
{
    if (settings.follows_containers && !current_process())
        adopt_container_process();
    struct tracked_process *p = current_process();
    _released_ struct hook_scratch *s = p ? scratch_acquire() : NULL;
    if (!s)
        return 0;
    observe_exec(s, p);
    if (is_foreign_program())
        report_blind_spot(s, p, BLIND_ABI);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *args _unused_)
{
    observe_thread_exit();
    return 0;
}
