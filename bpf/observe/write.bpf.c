/* See write.h. */
#include "observe/write.h"

#include "copy_limits.h"
#include "enforce/hold.h"
#include "lib/cursor.h"
#include "lib/queue.h"
#include "observe/denial.h"
#include "observe/describe.h"
#include "observe/input.h"
#include "observe/mark.h"
#include "observe/memory.h"
#include "observe/read.h"

/*
 * This much is scanned on entry where the return comes too late. A write that may block cannot be
 * held until it returns, and a request of io_uring may complete after its process has exited.
 */
#define SCANNED_ON_ENTRY_MAX (16 << 20)
/*
 * A write that waits for room cannot return while its socket is held, so such a hold must expire.
 */
#define UNSCANNED_HOLD NSEC_PER_SEC

/* The record of the request, or of the running thread. It is NULL if the kernel has no memory. */
SHARED_INLINE struct pending_write *find_pending_write(const struct hook_scratch *s)
{
    struct uring_request *request = find_uring_request(&s->op);
    struct pending_write *write = request
                                      ? &request->write
                                      : bpf_task_storage_get(&threads, bpf_get_current_task_btf(),
                                                             NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!write)
        count_loss(LOSS_NO_MEMORY);
    return write;
}

SHARED_INLINE struct pending_write *enter_write(struct hook_scratch *s, struct tracked_process *p)
{
    struct pending_write *write = find_pending_write(s);
    if (!write) {
        if (settings.enforced_cgroup)
            deny_untracked(s);
        return NULL;
    }
    if (!write->is_not_first && !s->op.request)
        catch_up_on_reads(s, p);
    write->is_not_first = true;
    write->unfinished = false;
    return write;
}

SHARED_INLINE struct pending_write *leave_write(struct hook_scratch *s, struct tracked_process *p)
{
    if (settings.enforced_cgroup)
        report_denial(s, p);
    return find_pending_write(s);
}

/*
 * Points the cursor at the bytes, and begins their event. Returns false if there is nothing to
 * scan.
 */
__noinline bool begin_message(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return false;
    cursor_open(s);
    event_begin(s, EVENT_WRITE);
    s->event.write.length = s->cursor.limit;
    if ((!s->cursor.limit && !s->cursor.faulted) || describe_destination(s) == CHANNEL_NONE)
        return false;

    /*
     * A monitor learns a sandbox's resolvers and search domains from its first exec. A query that
     * was sent before that would be denied.
     */
    if (settings.enforced_cgroup && settings.scope != WATCH_CHILDREN &&
        s->event.write.channel.peer.port == DNS_PORT)
        wait_until_learned(p);
    return true;
}

/* Reports what the scan has not, and moves the mark. Returns whether any event was sent for it. */
__noinline bool finish_message(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !p)
        return false;
    bool reported = s->progress.reported;
    /*
     * This comes first: user space judges a session's plaintext only once an event names its
     * socket.
     */
    if (!reported && (s->event.flags & EVENT_OPAQUE || s->event.write.session))
        reported = emit_holding(s, p, PRIORITY_MATCH);
    reported = put_mark(s, p, reported);
    if (p->inputs_watched && s->event.write.channel.kind == CHANNEL_FILE)
        note_written_file(s, p);
    return reported;
}

/* Scans the bytes under the cursor. Returns whether any event was sent for them. */
SHARED_INLINE bool scan_message(struct hook_scratch *s, struct tracked_process *p)
{
    send_stream(s, p, stream_of_event(s));
    return finish_message(s, p);
}

__noinline int observe_write_entry(struct hook_scratch *s, struct tracked_process *p)
{
    struct pending_write *write = s && p ? enter_write(s, p) : NULL;
    if (!write)
        return 0;
    write->channel.kind = CHANNEL_NONE;
    if (!begin_message(s, p))
        return 0;

    bool enforced = settings.enforced_cgroup && kind_is_network(s->event.write.channel.kind);
    bool returns_late = s->op.request || (enforced && may_block(&s->op));
    s->cursor.limit = min(s->cursor.limit, returns_late ? SCANNED_ON_ENTRY_MAX : WRITE_AHEAD_MAX);
    write->reported = scan_message(s, p);
    /*
     * The rest of a write that blocks is not held: the write would just wait for the hold to
     * expire.
     */
    write->held = enforced && (s->cursor.faulted ||
                               (s->cursor.done < s->event.write.length && !may_block(&s->op)));
    if (write->held)
        hold_unscanned(s, bpf_ktime_get_boot_ns() + UNSCANNED_HOLD);

    write->channel = s->event.write.channel;
    write->length = s->event.write.length;
    write->scanned = s->cursor.done;
    write->session = s->progress.direct_session;
    write->unfinished = true;
    return 0;
}

/* The call took fewer bytes than were scanned. The program will offer the rest again. */
SHARED_INLINE void rewind_stream(const struct pending_write *write, u64 written)
{
    struct tracked_stream *stream = find_stream(&write->channel);
    if (stream)
        stream->offset -= write->scanned - written;
}

SHARED_INLINE void scan_rest(struct hook_scratch *s, struct tracked_process *p,
                             struct pending_write *write)
{
    if (!begin_message(s, p))
        return;
    s->cursor.skip = write->scanned;
    s->cursor.limit = min(s->cursor.limit, s->op.result);
    write->reported |= scan_message(s, p);
    write->channel = s->event.write.channel;
    if (s->cursor.faulted)
        count_loss(LOSS_UNREADABLE);
}

/* A TLS library that could not write all of its records has not taken all of the plaintext. */
SHARED_INLINE void note_tls_result(const struct tracked_process *p,
                                   const struct pending_write *write, u64 written)
{
    struct channel_id id = session_id(p, write->session);
    struct tracked_stream *stream = find_connection(&id);
    if (stream)
        stream->session.flushed = written == write->length;
}

SHARED_INLINE void report_result(struct hook_scratch *s, struct tracked_process *p,
                                 const struct pending_write *write)
{
    if (write->held) {
        event_begin(s, EVENT_RESULT);
        describe_channel(s, &s->op.target);
        hold_unscanned(s, 0);
    }
    if (!(write->reported || write->held) || write->channel.kind == CHANNEL_NONE)
        return;
    event_begin(s, EVENT_RESULT);
    s->event.write.channel = write->channel;
    s->event.write.error = s->op.result < 0 ? -s->op.result : 0;
    emit(s, p, PRIORITY_NORMAL);
}

__noinline int observe_write_return(struct hook_scratch *s, struct tracked_process *p)
{
    struct pending_write *write = s && p ? leave_write(s, p) : NULL;
    if (!write || !write->unfinished)
        return 0;
    write->unfinished = false;

    u64 written = s->op.result > 0 ? s->op.result : 0;
    if (written < write->scanned)
        rewind_stream(write, written);
    else if (written > write->scanned)
        scan_rest(s, p, write);
    if (write->session)
        note_tls_result(p, write, written);
    report_result(s, p, write);
    if (s->op.result > 0 && write->channel.kind == CHANNEL_FILE &&
        has_anonymous_device(&write->channel.id))
        observe_proc_write(s, p);
    return 0;
}

/*
 * A batch is scanned whole on entry. If any part was not in memory, it is all scanned again on
 * return.
 */
__noinline bool begin_write_batch(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return false;
    if (!(s->op.flags & OP_RETURNED))
        return enter_write(s, p) != NULL;
    struct pending_write *write = leave_write(s, p);
    if (!write || !write->unfinished)
        return false;
    write->unfinished = false;
    return true;
}

__noinline int finish_batched_message(struct hook_scratch *s, struct tracked_process *p)
{
    finish_message(s, p);
    if (!s || !s->cursor.faulted)
        return 0;
    if (s->op.flags & OP_RETURNED) {
        count_loss(LOSS_UNREADABLE);
        return 0;
    }
    if (settings.enforced_cgroup)
        hold_unscanned(s, bpf_ktime_get_boot_ns() + UNSCANNED_HOLD);
    struct pending_write *write = find_pending_write(s);
    if (write)
        write->unfinished = true;
    return 0;
}
