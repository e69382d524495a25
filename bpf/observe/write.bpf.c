/* Writes and sends. */
#include "enforce/enforce.h"
#include "lib/task.h"
#include "wire.h"

/*
 * The rest of a longer write is scanned on return, when it is known how much was taken: a
 * non-blocking writer offers the same megabytes over and over.
 */
#define SCAN_ON_ENTRY (128 << 10)
/* A write that may wait cannot be held until it returns, so this much of it is judged first. */
#define ENFORCE_ON_ENTRY (16 << 20)
/* A write that waits for room cannot return while its socket is held. */
#define UNSCANNED_HOLD NSEC_PER_SEC
#define MESSAGES_MAX 1024

SHARED_INLINE bool begin_write(struct work *w, u32 message)
{
    cursor_open(w, message);
    event_begin(w, EVENT_WRITE);
    w->event.write.length = w->cursor.limit;
    w->reported = false;
    return (w->cursor.limit || w->cursor.faulted) &&
           describe_channel(w, w->args[0]) != CHANNEL_NONE;
}

__noinline int finish_message(struct work *w, struct process *p)
{
    if (!w || !p)
        return 0;
    /* This comes first: the event that names a session sets its plaintext free to be judged. */
    if (!w->reported && (w->event.flags & EVENT_OPAQUE || w->event.write.session))
        w->reported = emit_holding(w, p, PRIORITY_MATCH);
    put_mark(w, p);
    if (p->inputs_watched && w->event.write.channel.kind == CHANNEL_FILE)
        note_written_file(w, p);
    if (settings.enforced_cgroup && w->cursor.faulted && w->call == CALL_SENDMMSG && !w->returning)
        hold_unscanned(w, bpf_ktime_get_boot_ns() + UNSCANNED_HOLD);
    return 0;
}

/* Scans and reports the bytes under the cursor. */
SHARED_INLINE void write_message(struct work *w, struct process *p)
{
    w->session = 0;
    if (settings.enforced_cgroup && settings.scope != WATCH_CHILDREN &&
        w->event.write.channel.peer.port == DNS_PORT)
        wait_for_set_up(p);
    send_stream(w, p, stream_of_event(w));
    finish_message(w, p);
}

static long write_one_of_many(u32 message, struct loop *loop)
{
    struct work *w = loop->w;
    if (begin_write(w, message))
        write_message(w, loop->p);
    /* Such a call is scanned again, whole, on return. */
    w->incomplete |= w->cursor.faulted;
    return LOOP_ON;
}

SHARED_INLINE void write_many(struct work *w, struct process *p, u64 count)
{
    struct loop loop = {.w = w, .p = p};
    w->incomplete = false;
    bpf_loop(min(count, MESSAGES_MAX), write_one_of_many, &loop, 0);
}

__noinline int on_write_entry(struct work *w, struct process *p, struct thread *thread)
{
    if (!w || !p || !thread)
        return 0;
    thread->writing = false;
    if (w->call == CALL_SENDMMSG) {
        write_many(w, p, (u32)w->args[2]);
        thread->writing = w->incomplete;
        return 0;
    }

    thread->scanned = thread->session = 0;
    thread->reported = false;
    thread->channel.kind = CHANNEL_NONE;
    if (!begin_write(w, 0))
        return 0;
    bool enforced = settings.enforced_cgroup && is_network(&w->event.write.channel);
    w->cursor.limit =
        min(w->cursor.limit, enforced && may_block(w) ? ENFORCE_ON_ENTRY : SCAN_ON_ENTRY);
    write_message(w, p);
    /* A write that waits would only outlast such a hold. */
    thread->held = enforced &&
                   (w->cursor.faulted || (w->cursor.done < w->event.write.length && !may_block(w)));
    if (thread->held)
        hold_unscanned(w, bpf_ktime_get_boot_ns() + UNSCANNED_HOLD);

    thread->channel = w->event.write.channel;
    thread->length = w->event.write.length;
    thread->scanned = w->cursor.done;
    thread->session = w->session;
    thread->reported = w->reported;
    thread->writing = true;
    return 0;
}

SHARED_INLINE void scan_rest(struct work *w, struct process *p, struct thread *thread)
{
    if (!begin_write(w, 0))
        return;
    w->cursor.skip = thread->scanned;
    w->cursor.limit = min(w->cursor.limit, w->result);
    write_message(w, p);
    thread->channel = w->event.write.channel;
    thread->reported |= w->reported;
    if (w->cursor.faulted)
        count_loss(LOSS_UNREADABLE);
}

__noinline int on_write_return(struct work *w, struct process *p, struct thread *thread)
{
    if (!w || !p || !thread || !thread->writing)
        return 0;
    thread->writing = false;
    u64 written = w->result > 0 ? w->result : 0;
    if (w->call == CALL_SENDMMSG) {
        write_many(w, p, written);
        if (w->incomplete)
            count_loss(LOSS_UNREADABLE);
        return 0;
    }

    struct channel_id id = thread->channel.id;
    void *streams = is_network(&thread->channel) ? (void *)&connections : (void *)&local_streams;
    struct stream *stream = written < thread->scanned ? bpf_map_lookup_elem(streams, &id) : NULL;
    if (stream)
        stream->offset -= thread->scanned - written;
    if (written > thread->scanned)
        scan_rest(w, p, thread);

    id = session_id(p, thread->session);
    stream = thread->session ? bpf_map_lookup_elem(&connections, &id) : NULL;
    if (stream)
        stream->session.flushed = written == thread->length;

    if (thread->held) {
        event_begin(w, EVENT_RESULT);
        describe_channel(w, w->args[0]);
        hold_unscanned(w, 0);
    }
    if (!(thread->reported || thread->held) || thread->channel.kind == CHANNEL_NONE)
        return 0;
    event_begin(w, EVENT_RESULT);
    w->event.write.channel = thread->channel;
    w->event.write.error = w->result < 0 ? -w->result : 0;
    return emit(w, p, PRIORITY_NORMAL);
}
