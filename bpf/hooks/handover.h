/*
 * How a call gets from the hook that saw it to the program that handles it.
 *
 * The verifier checks each program whole, and a call can be seen at some fifty places. So the hooks
 * are small: each sorts a call, leaves a note, and makes a tail call to one of two handlers. The
 * handlers do not use their context, so user space can load them as any type of program.
 */
#pragma once

#include "lib/maps.h"

/*
 * A hook can be preempted by another on the same processor, but the kernel never runs one program
 * twice at once there. So each tracepoint has a note of its own. Hooks on functions share two, and
 * are used only where the kernel does not preempt them.
 */
enum handover_slot {
    FROM_ENTRY,
    FROM_RETURN,
    FROM_SUBMISSION,
    FROM_COMPLETION,
    FROM_OVERFLOW,
    HANDOVER_SLOTS,
};

struct handover {
    u64 thread; /* whose note it is, or 0 */
    s64 result;
    u64 request; /* the key in uring_requests, or 0 for the system call in the thread's registers */
    u64 quiet_key;
    u16 group; /* enum syscall_group */
    bool returned;
    bool by_socketcall;
};

struct handover_slots {
    struct handover at[HANDOVER_SLOTS];
};

MAP(handovers, PERCPU_ARRAY, 1, u32, struct handover_slots);

/* Those for the tracepoints. User space gives the hooks on functions other tables in its place. */
MAP(handlers, PROG_ARRAY, HANDLERS, u32, u32);

SHARED_INLINE struct handover_slots *handover_slots(void)
{
    u32 key = 0;
    return bpf_map_lookup_elem(&handovers, &key);
}

/* It returns only if the kernel refuses the tail call. */
SHARED_INLINE int hand_over(void *context, enum handover_slot slot, struct handover call)
{
    struct handover_slots *slots = handover_slots();
    if (!slots)
        return 0;
    call.thread = bpf_get_current_pid_tgid();
    slots->at[slot] = call;
    if (call.group <= CALL_LAST_WRITE)
        bpf_tail_call_static(context, &handlers, HANDLER_WRITE);
    else
        bpf_tail_call_static(context, &handlers, HANDLER_OTHER);
    slots->at[slot].thread = 0;
    return 0;
}

/* The note that the running thread has left. It stays as it is until the handler returns. */
SHARED_INLINE const struct handover *take_over(void)
{
    struct handover_slots *slots = handover_slots();
    if (!slots)
        return NULL;
    u64 thread = bpf_get_current_pid_tgid(), slot = 0;
    while (slot < HANDOVER_SLOTS - 1 && slots->at[slot].thread != thread)
        slot++;
    struct handover *call = &slots->at[at_most(slot, HANDOVER_SLOTS - 1)];
    call->thread = 0;
    return call;
}
