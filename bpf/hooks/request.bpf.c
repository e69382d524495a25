/* What user space asks for. This program is attached to nothing, and runs when it is called. */
#include "enforce/hold.h"
#include "lib/quiet.h"
#include "lib/task.h"
#include "observe/describe.h"
#include "observe/mark.h"
#include "observe/socket.h"

/* A mark that is newer than the ones that user space has judged must stay. */
SHARED_INLINE void clear_mark(u64 *mark, const struct request *request)
{
    __sync_val_compare_and_swap(mark, request->marks[0], 0);
    __sync_val_compare_and_swap(mark, request->marks[1], 0);
}

SHARED_INLINE void unmark(const struct request *request)
{
    if (request->type == REQUEST_UNMARK_PROCESS) {
        struct tracked_process *p = bpf_map_lookup_elem(&processes, &request->key);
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

/* For a socket that is older than the watch. User space has had the kernel give it a cookie. */
SHARED_INLINE void adopt_socket(struct hook_scratch *s, const struct request *request)
{
    describe_descriptor(s, file_of(request->fd), request->fd, FOR_READING);
    note_socket(s, request->cgroup);
    if (settings.enforced_cgroup && kind_is_network(s->event.write.channel.kind))
        add_hold(request->cookie, s->subject.sock, true);
}

SHARED_INLINE void watch_inputs(const struct request *request)
{
    struct tracked_process *p = bpf_map_lookup_elem(&processes, &request->key);
    if (p && request->type == REQUEST_COPY_INPUTS)
        p->inputs_copied = true;
    else if (p)
        p->inputs_watched = true;
    forget_quiet_reads();
}

SHARED_INLINE void introduce(void)
{
    const struct task_struct *task = current_task();
    shared.self = bpf_get_current_pid_tgid() >> 32;
    shared.pid_level = BPF_CORE_READ(task, thread_pid, level);
    shared.self_pid = process_pid(task);
    read_root(task, shared.root);
}

SEC("raw_tp")
int on_request(const u64 *slot)
{
    struct request *request = &shared.requests[at_most(*slot, REQUEST_SLOTS - 1)];
    _released_ struct hook_scratch *s = scratch_acquire();
    if (!s)
        return -1;
    event_begin(s, EVENT_RESET);

    switch (request->type) {
    case REQUEST_INTRODUCE:
        introduce();
        break;
    case REQUEST_IDENTIFY:
        describe_descriptor(s, file_of(request->fd), request->fd, FOR_READING);
        request->id = s->event.write.channel.id;
        break;
    case REQUEST_IDENTIFY_CODE:
        identify_code(inode_of(file_of(request->fd)), &request->id);
        break;
    case REQUEST_NOTE_SOCKET:
        adopt_socket(s, request);
        break;
    case REQUEST_FLAG_FILE:
        s->event.write.channel.id = request->id;
        flag_file(s, request->flags);
        break;
    case REQUEST_WATCH_INPUTS:
    case REQUEST_COPY_INPUTS:
        watch_inputs(request);
        break;
    case REQUEST_DISOWN:
        bpf_map_delete_elem(&new_containers, &request->cgroup);
        bpf_map_delete_elem(&processes, &request->key);
        break;
    case REQUEST_RELEASE:
        request->flags = release_holds(request->cookie, request->key);
        break;
    case REQUEST_CUT:
        request->flags = 0;
        cut_socket(request->cookie);
        break;
    default:
        unmark(request);
    }
    return 0;
}
