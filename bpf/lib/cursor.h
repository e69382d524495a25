/* Reads bytes from user memory a chunk at a time, from one buffer or from a vector of them. */
#pragma once

#include "lib/scratch.h"

/* Points the cursor at one buffer. */
SHARED_INLINE void cursor_point_at(struct hook_scratch *s, u64 address, u64 length)
{
    s->cursor = (struct user_cursor){.base = address, .left = length, .limit = length};
}

/* Points the cursor at the operation's buffers. Its limit is then their total size. */
int cursor_open(struct hook_scratch *s);

/* Points the cursor at the bytes that a read has brought, up to a limit. */
SHARED_INLINE void cursor_open_received(struct hook_scratch *s, u64 limit)
{
    cursor_open(s);
    s->cursor.limit = min(min(s->cursor.limit, s->op.result), limit);
}

/* Reads the next chunk to s->data + at. Returns its length, which is 0 at the end or on a fault. */
u64 cursor_read(struct hook_scratch *s, u32 at);

/*
 * Sends the rest of the bytes under the cursor as the event's data, in one event for each chunk.
 * With marking, each event gives the process a new mark. Returns whether any event was sent.
 */
bool emit_cursor(struct hook_scratch *s, struct tracked_process *p, bool marking);

/* The latest chunk of a write. It lies after the context, which is the bytes that preceded it. */
SHARED_INLINE const u8 *chunk_of(const struct hook_scratch *s)
{
    return (const u8 *)s->data + EVENT_CONTEXT_MAX;
}

SHARED_INLINE bool is_first_chunk(const struct hook_scratch *s)
{
    return s->cursor.done == s->cursor.chunk_len;
}
