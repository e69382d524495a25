/* See cursor.h. */
#include "lib/cursor.h"

#include "lib/event.h"

#define IOV_MAX 1024

/* A word of the vector, counted from its next entry. Each entry is an address and a length. */
SHARED_INLINE u64 vector_word(struct user_cursor *cursor, u64 index)
{
    u64 word = 0;
    long err = cursor->narrow ? bpf_probe_read_user(&word, 4, (const u32 *)cursor->vector + index)
                              : bpf_probe_read_user(&word, 8, (const u64 *)cursor->vector + index);
    if (err)
        cursor->faulted = true;
    return word;
}

static long add_buffer_length(u32 index, struct loop_context *loop)
{
    struct user_cursor *cursor = &loop->s->cursor;
    cursor->limit += vector_word(cursor, 2 * index + 1);
    return LOOP_ON;
}

__noinline int cursor_open(struct hook_scratch *s)
{
    if (!s)
        return 0;
    const struct user_buffers *buffers = &s->op.buffers;
    if (buffers->layout == BUFFER_SINGLE) {
        cursor_point_at(s, buffers->address, buffers->count);
        return 0;
    }

    struct loop_context loop = {.s = s};
    s->cursor = (struct user_cursor){.vector = buffers->address,
                                     .vector_left = min(buffers->count, IOV_MAX),
                                     .narrow = buffers->layout == BUFFER_VECTOR_32,
                                     .faulted = buffers->layout == BUFFER_UNKNOWN};
    bpf_loop(s->cursor.vector_left, add_buffer_length, &loop, 0);
    return 0;
}

SHARED_INLINE bool next_buffer(struct user_cursor *cursor)
{
    if (!cursor->vector_left)
        return false;
    cursor->base = vector_word(cursor, 0);
    cursor->left = vector_word(cursor, 1);
    cursor->vector += cursor->narrow ? 8 : 16;
    cursor->vector_left--;
    return !cursor->faulted;
}

static long read_piece(u32 index _unused_, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    struct user_cursor *cursor = &s->cursor;
    if (!cursor->left && !next_buffer(cursor))
        return LOOP_DONE;

    u64 len = min(cursor->left, cursor->limit - cursor->done);
    if (cursor->done < cursor->skip) {
        len = min(len, cursor->skip - cursor->done);
    } else {
        len = at_most(min(len, CHUNK - cursor->chunk_len), CHUNK);
        char *to = s->data + at_most(cursor->chunk_at + cursor->chunk_len, sizeof(s->data));
        cursor->faulted = bpf_probe_read_user(to, len, (const void *)cursor->base) != 0;
        if (cursor->faulted)
            return LOOP_DONE;
        cursor->chunk_len += len;
    }
    cursor->base += len;
    cursor->left -= len;
    cursor->done += len;
    return cursor->chunk_len == CHUNK || cursor->done == cursor->limit ? LOOP_DONE : LOOP_ON;
}

/* emit_chunk() calls this in the place of cursor_read(), which saves a frame. */
SHARED_INLINE u64 read_chunk(struct hook_scratch *s, u32 at)
{
    struct loop_context loop = {.s = s};
    s->cursor.chunk_len = 0;
    s->cursor.chunk_at = at;
    if (!s->cursor.faulted && s->cursor.done < s->cursor.limit)
        bpf_loop(2 * IOV_MAX + 2, read_piece, &loop, 0);
    return s->cursor.chunk_len;
}

__noinline u64 cursor_read(struct hook_scratch *s, u32 at)
{
    return s ? read_chunk(s, at) : 0;
}

struct chunk_emission {
    bool marking;
    bool sent_any;
};

static long emit_chunk(u32 index _unused_, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    struct chunk_emission *emission = SCRATCH_LOCAL(s, struct chunk_emission);
    s->event.data_size = read_chunk(s, 0);
    if (!s->event.data_size)
        return LOOP_DONE;
    enum queue_priority priority = s->event.type == EVENT_REPLY ? PRIORITY_ANSWER : PRIORITY_NORMAL;
    if (!(emission->marking ? emit_marking(s, loop->p, FRESH_MARK) : emit(s, loop->p, priority)))
        return LOOP_DONE;

    emission->sent_any = true;
    if (s->event.type == EVENT_READ)
        s->event.file.offset += s->cursor.chunk_len;
    return LOOP_ON;
}

__noinline bool emit_cursor(struct hook_scratch *s, struct tracked_process *p, bool marking)
{
    if (!s || !p)
        return false;
    struct loop_context loop = {.s = s, .p = p};
    struct chunk_emission *emission = SCRATCH_LOCAL(s, struct chunk_emission);
    *emission = (struct chunk_emission){.marking = marking};
    bpf_loop(LOOP_MAX, emit_chunk, &loop, 0);
    if (s->cursor.faulted)
        count_loss(LOSS_UNREADABLE);
    return emission->sent_any;
}
