/* Reads a call's bytes from user memory a chunk at a time, however they are laid out. */
#include "lib/work.h"

#define IOV_MAX 1024

/* Pointers and sizes are half as wide in a 32-bit call. */
SHARED_INLINE u64 user_word(struct work *w, u64 address, u64 index)
{
    u64 word = 0;
    long err = w->compat ? bpf_probe_read_user(&word, 4, (const void *)(address + 4 * index))
                         : bpf_probe_read_user(&word, 8, (const void *)(address + 8 * index));
    if (err)
        w->cursor.faulted = true;
    return word;
}

static long add_up_vector(u32 index, struct loop *loop)
{
    struct cursor *cursor = &loop->w->cursor;
    cursor->limit += user_word(loop->w, cursor->vector, 2 * index + 1);
    return LOOP_ON;
}

SHARED_INLINE void open_vector(struct work *w, u64 vector, u64 count)
{
    struct loop loop = {.w = w};
    w->cursor.vector = vector;
    w->cursor.vector_left = min(count, IOV_MAX);
    bpf_loop(w->cursor.vector_left, add_up_vector, &loop, 0);
}

/* The words of struct msghdr, and of struct mmsghdr around it. */
enum {
    MSG_NAME,
    MSG_NAMELEN,
    MSG_IOV,
    MSG_IOVLEN,
    MMSG_LEN = 7,
    MMSG_WORDS,
};

/*
 * Points the cursor at the call's bytes, or at one of its messages, and w->address at the socket
 * address that goes with them. Once the call has returned, w->position is how many bytes it moved.
 */
__noinline int cursor_open(struct work *w, u32 message)
{
    if (!w)
        return 0;
    w->cursor = (struct cursor){};
    w->address = 0;
    w->position = w->result > 0 ? w->result : 0;

    switch (w->call) {
    case CALL_WRITEV:
    case CALL_READV:
    case CALL_PREADV:
        open_vector(w, w->args[1], w->args[2]);
        return 0;
    case CALL_SENDMSG:
    case CALL_SENDMMSG:
    case CALL_RECVMSG:
    case CALL_RECVMMSG: {
        u64 header = w->args[1] + (u64)message * MMSG_WORDS * (w->compat ? 4 : 8);
        w->address = user_word(w, header, MSG_NAME);
        w->address_len = (u32)user_word(w, header, MSG_NAMELEN);
        if (w->call == CALL_SENDMMSG || w->call == CALL_RECVMMSG)
            w->position = message < w->position ? (u32)user_word(w, header, MMSG_LEN) : 0;
        open_vector(w, user_word(w, header, MSG_IOV), user_word(w, header, MSG_IOVLEN));
        return 0;
    }
    case CALL_SENDTO:
        w->address = w->args[4];
        w->address_len = (u32)w->args[5];
        break;
    case CALL_RECVFROM:
        w->address = w->args[4];
        w->address_len = w->address ? (u32)user_word(w, w->args[5], 0) : 0;
        break;
    default:
        break;
    }
    w->cursor.base = w->args[1];
    w->cursor.limit = w->cursor.left = w->args[2];
    return 0;
}

SHARED_INLINE bool next_buffer(struct work *w)
{
    struct cursor *cursor = &w->cursor;
    if (!cursor->vector_left)
        return false;
    cursor->base = user_word(w, cursor->vector, 0);
    cursor->left = user_word(w, cursor->vector, 1);
    cursor->vector += w->compat ? 8 : 16;
    cursor->vector_left--;
    return !cursor->faulted;
}

static long read_piece(u32 index __attribute__((unused)), struct loop *loop)
{
    struct work *w = loop->w;
    struct cursor *cursor = &w->cursor;
    if (!cursor->left && !next_buffer(w))
        return LOOP_DONE;

    u64 len = min(cursor->left, cursor->limit - cursor->done);
    if (cursor->done < cursor->skip) {
        len = min(len, cursor->skip - cursor->done);
    } else {
        len = at_most(min(len, CHUNK - w->len), CHUNK);
        char *to = w->data + at_most(w->position + w->len, sizeof(w->data));
        /* A page that is not yet faulted in cannot be read here. */
        cursor->faulted = bpf_probe_read_user(to, len, (const void *)cursor->base) != 0;
        if (cursor->faulted)
            return LOOP_DONE;
        w->len += len;
    }
    cursor->base += len;
    cursor->left -= len;
    cursor->done += len;
    return w->len == CHUNK || cursor->done == cursor->limit ? LOOP_DONE : LOOP_ON;
}

/* Reads the next chunk to w->data + at. Returns its length, which is also w->len. */
__noinline int cursor_read(struct work *w, u32 at)
{
    if (!w)
        return 0;
    struct loop loop = {.w = w};
    w->len = 0;
    w->position = at;
    if (!w->cursor.faulted && w->cursor.done < w->cursor.limit)
        bpf_loop(2 * IOV_MAX + 2, read_piece, &loop, 0);
    return w->len;
}

static long emit_chunk(u32 index __attribute__((unused)), struct loop *loop)
{
    struct work *w = loop->w;
    w->event.data_size = cursor_read(w, 0);
    if (!w->event.data_size)
        return LOOP_DONE;
    enum priority priority = w->event.type == EVENT_REPLY ? PRIORITY_ANSWER : PRIORITY_NORMAL;
    if (!(w->wanted ? emit_marking(w, loop->p, 0) : emit(w, loop->p, priority)))
        return LOOP_DONE;

    w->reported = true;
    if (w->event.type == EVENT_READ)
        w->event.file.offset += w->len;
    return LOOP_ON;
}

/* Sends what is left under the cursor as the data of w->event. Returns whether any was sent. */
__noinline int emit_cursor(struct work *w, struct process *p, u32 marking)
{
    if (!w || !p)
        return false;
    struct loop loop = {.w = w, .p = p};
    w->reported = false;
    w->wanted = marking;
    bpf_loop(LOOP_MAX, emit_chunk, &loop, 0);
    if (w->cursor.faulted)
        count_loss(LOSS_UNREADABLE);
    return w->reported;
}
