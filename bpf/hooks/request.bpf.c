/* What user space asks for. This program is attached to nothing, and runs when it is called. */
#include "enforce/enforce.h"
#include "lib/task.h"

SHARED_INLINE void clear_mark(u64 *mark, const struct request *request)
{
    __sync_val_compare_and_swap(mark, request->marks[0], 0);
    __sync_val_compare_and_swap(mark, request->marks[1], 0);
}

SHARED_INLINE void unmark(const struct request *request)
{
    if (request->type == REQUEST_UNMARK_PROCESS) {
        struct process *p = bpf_map_lookup_elem(&processes, &request->key);
        if (p)
            clear_mark(&p->mark, request);
    } else if (request->type == REQUEST_UNMARK_STREAM) {
        u64 *mark = bpf_map_lookup_elem(&stream_marks, &request->id);
        if (mark)
            clear_mark(mark, request);
    } else {
        struct file_state *state = bpf_map_lookup_elem(&files, &request->id);
        if (state)
            clear_mark(&state->mark, request);
        if (state && !state->mark && !state->flags)
            bpf_map_delete_elem(&files, &request->id);
    }
}

/* Returns whether the socket needs a push. */
SHARED_INLINE bool settle_hold(const struct request *request)
{
    struct hold *hold = bpf_map_lookup_elem(&holds, &request->cookie);
    if (hold && request->type == REQUEST_CUT)
        hold->cut = true;
    if (!hold || hold->cut || request->key <= hold->released)
        return false;
    u32 before = __sync_lock_test_and_set(&hold->released, request->key);
    /* A hook may have passed the checkpoint on since the line above. */
    u32 next = hold->next.hold, reached = hold->reached.hold;
    bool moved = (before < next && next <= request->key) || before < reached;
    return (moved || request->key >= hold->taken) && end_stall(hold);
}

/* User space has given the socket a cookie, so its next write can be held. */
SHARED_INLINE void adopt_socket(struct work *w, const struct request *request)
{
    describe_channel(w, request->fd);
    note_socket(w, request->cgroup);
    if (settings.enforced_cgroup && is_network(&w->event.write.channel))
        add_hold(request->cookie, w->sock, true);
}

SHARED_INLINE void watch_inputs(const struct request *request)
{
    struct process *p = bpf_map_lookup_elem(&processes, &request->key);
    if (p && request->type == REQUEST_COPY_INPUTS)
        p->inputs_copied = true;
    else if (p)
        p->inputs_watched = true;
}

SHARED_INLINE void introduce(void)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    shared.self = bpf_get_current_pid_tgid() >> 32;
    shared.pid_level = BPF_CORE_READ(task, thread_pid, level);
    shared.self_pid = process_pid(task);
    read_root(task, shared.root);
}

SEC("raw_tp")
int on_request(const u64 *slot)
{
    struct request *request = &shared.requests[at_most(*slot, REQUEST_SLOTS - 1)];
    _released_ struct work *w = work_acquire();
    if (!w)
        return -1;
    event_begin(w, EVENT_RESET);
    w->address = 0;

    switch (request->type) {
    case REQUEST_INTRODUCE:
        introduce();
        break;
    case REQUEST_IDENTIFY:
        describe_channel(w, request->fd);
        request->id = w->event.write.channel.id;
        break;
    case REQUEST_NOTE_SOCKET:
        adopt_socket(w, request);
        break;
    case REQUEST_FLAG_FILE:
        w->event.write.channel.id = request->id;
        flag_file(w, request->flags);
        break;
    case REQUEST_WATCH_INPUTS:
    case REQUEST_COPY_INPUTS:
        watch_inputs(request);
        break;
    case REQUEST_RELEASE:
    case REQUEST_CUT:
        request->flags = settle_hold(request);
        break;
    default:
        unmark(request);
    }
    return 0;
}
