/* The scheduler's tracepoints on fork, exec and exit. */
#include "observe/process.h"

#include "hooks/arch.h"
#include "observe/blind_spot.h"

#include <bpf/bpf_tracing.h>

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent _unused_, struct task_struct *child)
{
    struct tracked_process *p = current_process();
    bool is_thread = child->pid != child->tgid;
    if (!is_thread && (p || is_chosen_parent()))
        observe_fork(p, address_of(child));
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
    if (settings.follows_containers && !current_process())
        adopt_container_process();
    struct tracked_process *p = current_process();
    _released_ struct hook_scratch *s = p ? scratch_acquire() : NULL;
    if (!s)
        return 0;
    observe_exec(s, p);
    if (is_foreign_program(task))
        report_blind_spot(s, p, BLIND_ABI);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit)
{
    observe_thread_exit();
    return 0;
}
