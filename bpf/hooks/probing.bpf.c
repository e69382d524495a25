/*
 * Two questions that decide whether hooks on functions can be relied on. User space runs these
 * programs itself, in a context that the kernel may preempt as it may those hooks. See
 * user/sensor/ebpf/trampolines.h.
 */
#include "lib/file.h"

/* Five ticks of the slowest clock: a lazy scheduler waits for two. */
#define SPIN (NSEC_PER_SEC / 20)

struct spin {
    u64 deadline;
    u64 switches;
};

SHARED_INLINE u64 involuntary_switches(void)
{
    const struct task_struct *task = current_task();
    return BPF_CORE_READ(task, nivcsw);
}

static long spin_once(u32 index _unused_, struct spin *spin)
{
    return bpf_ktime_get_boot_ns() < spin->deadline && involuntary_switches() == spin->switches
               ? LOOP_ON
               : LOOP_DONE;
}

/* Keeps the processor busy. Returns whether the kernel gave it to another thread meanwhile. */
SEC("template")
int is_preempted(void *context _unused_)
{
    struct spin spin = {bpf_ktime_get_boot_ns() + SPIN, involuntary_switches()};
    bpf_loop(LOOP_MAX, spin_once, &spin, 0);
    return involuntary_switches() != spin.switches;
}

SEC("template")
int describe_trampoline(struct trampoline_query *query)
{
    const struct file *file = (const void *)file_of(query->link);
    const struct bpf_tracing_link *link = BPF_CORE_READ(file, private_data);
    const struct bpf_trampoline *trampoline = BPF_CORE_READ(link, trampoline);
    query->programs = BPF_CORE_READ(trampoline, progs_cnt[0]);
    query->image = (u64)BPF_CORE_READ(trampoline, cur_image);
    return 0;
}
