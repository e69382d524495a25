/* See read.h. */
#include "observe/read.h"

#include "lib/queue.h"
#include "lib/quiet.h"
#include "observe/describe.h"
#include "observe/file.h"
#include "observe/input.h"
#include "observe/mark.h"
#include "observe/memory.h"
#include "observe/reply.h"

#define DESCRIPTORS_MAX 65536

SHARED_INLINE enum channel_kind describe_source(struct hook_scratch *s)
{
    event_begin(s, EVENT_TAKE);
    return describe_channel(s, &s->op.source);
}

SHARED_INLINE bool are_inputs_wanted(const struct hook_scratch *s, struct tracked_process *p)
{
    /* A file or a pipe that is redirected to a tool is named in none of the tool's arguments. */
    bool is_stdin = s->op.source.fd == 0 && settings.scope == WATCH_CHILDREN;
    /* Until user space has handled an exec, it cannot have asked for the new program's inputs. */
    return p->inputs_watched || p->inputs_copied || is_stdin ||
           (p->last_unlearned && find_unlearned_reads(p) == UNLEARNED_OWN);
}

SHARED_INLINE void take_socket_mark(struct hook_scratch *s, struct tracked_process *p)
{
    struct channel *channel = &s->event.write.channel;
    channel->inbox =
        channel->kind == CHANNEL_UNIX ? own_unix_inbox(s) : network_inbox(channel, INWARD);
    take_mark(s, p);
}

/* Returns whether it is an ordinary file. */
SHARED_INLINE bool read_file(struct hook_scratch *s, struct tracked_process *p)
{
    if (has_anonymous_device(&s->event.write.channel.id) && is_in_procfs(subject_inode(s))) {
        if (observe_proc_read(s, p))
            report_read(s, p);
        return false;
    }
    bool is_credential = is_credential_file(s);
    if (is_credential) {
        begin_file_event(s, EVENT_READ, 0);
        report_read(s, p);
        /* Until user space has seen the path, the file may yet be an ordinary one with a mark. */
        describe_source(s);
    }
    take_mark(s, p);
    return !is_credential;
}

__noinline bool observe_read(struct hook_scratch *s, struct tracked_process *p)
{
    enum channel_kind kind = s ? describe_source(s) : CHANNEL_NONE;
    if (!s || !p || kind == CHANNEL_NONE)
        return false;
    bool is_spent = true; /* the same read would come to nothing if it were made again */
    if (are_inputs_wanted(s, p)) {
        is_spent = !report_input(s, p);
        describe_source(s);
    }

    if (kind_is_socket(kind)) {
        bool reply = may_be_reply(s);
        if (shared.any_marks)
            take_socket_mark(s, p);
        return reply;
    }
    if (kind == CHANNEL_FILE)
        is_spent &= read_file(s, p);
    else if (kind == CHANNEL_PIPE)
        take_mark(s, p);
    if (is_spent)
        note_quiet(s->op.quiet_key);
    return false;
}

__noinline int anticipate_read(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !is_readable(s->op.source.file))
        return 0;
    s->op.type = OP_COPY;
    return observe_read(s, p);
}

static long take_descriptor_mark(u32 fd, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    u64 file = file_of(fd);
    if (!file || !is_readable(file))
        return LOOP_ON;
    event_begin(s, EVENT_TAKE);
    enum channel_kind kind = describe_descriptor(s, file, fd, FOR_READING);
    if (kind_is_socket(kind))
        take_socket_mark(s, loop->p);
    else if (kind == CHANNEL_PIPE)
        take_mark(s, loop->p);
    return LOOP_ON;
}

__noinline int catch_up_on_reads(struct hook_scratch *s, struct tracked_process *p)
{
    const struct task_struct *task = current_task();
    struct loop_context loop = {.s = s, .p = p};
    if (s && shared.any_marks && BPF_CORE_READ(task, start_boottime) < shared.hooked_at)
        bpf_loop(min(BPF_CORE_READ(task, files, fdt, max_fds), DESCRIPTORS_MAX),
                 take_descriptor_mark, &loop, 0);
    return 0;
}

__noinline int observe_map(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return 0;
    s->subject.file = s->op.source.file;
    if (s->op.flags & OP_EXECUTABLE && s->subject.file)
        inspect_code(s, p);
    observe_read(s, p);

    if (!s->op.target.file)
        return 0;
    event_begin(s, EVENT_WRITE);
    return describe_destination(s) == CHANNEL_FILE && put_mark(s, p, false);
}
