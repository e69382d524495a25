/*
 * The memory that one run of a hook works in, since a BPF program has only 512 bytes of stack.
 *
 * It is never wiped, so its buffers keep the last bytes that they were given, secrets included.
 *
 * The sensor's files call each other through global functions, which take a struct hook_scratch.
 * The verifier checks each global function once, apart from its callers, which keeps loading quick.
 * It also sets these rules:
 *
 * - A pointer argument may be NULL as far as the verifier knows, so each function tests for that.
 * - A kernel pointer is passed as a number.
 * - A function must return a number. One that has no result returns 0.
 * - Calls may be eight frames deep, callbacks of bpf_loop() included, and share the 512 bytes.
 *   Linux 6.1 rounds each frame up to 32 bytes.
 * - What a loop changes is kept here and not on the stack. The verifier does not track the values
 *   in a map, so it checks the loop's body once, and not for each value.
 */
#pragma once

#include "lib/maps.h"
#include "lib/operation.h"

/* User memory is read, scanned and reported in chunks of this size. */
#define CHUNK 8192
/* An event's strings: enough for two whole paths. */
#define TEXT_MAX (2UL * PATH_MAX)

/* The kernel's objects behind the event's channel. */
struct event_subject {
    u64 file; /* the address of a struct file */
    u64 sock; /* that of its struct sock, if the file is a socket */
};

/* A position in user memory, in one buffer or a vector of them. See cursor.h. */
struct user_cursor {
    u64 base;        /* the next byte */
    u64 left;        /* bytes in the current buffer */
    u64 vector;      /* the next struct iovec */
    u64 vector_left; /* how many of those remain */
    u64 skip;        /* so many of the first bytes are passed over */
    u64 limit;       /* reading ends after so many bytes, skipped ones included */
    u64 done;
    u64 chunk_at; /* where in the data buffer the latest chunk is */
    u64 chunk_len;
    bool narrow;  /* the vector has 32-bit entries */
    bool faulted; /* a page was not in memory, and a hook cannot bring it in */
};

/* What holds for all the chunks of one write. See observe/stream.h. */
struct write_progress {
    u64 match_key;      /* if not 0, a match that was seen before with this key is not reported */
    u64 wait_until;     /* when the write stops waiting for room in the queue, or 0 */
    u64 direct_session; /* the TLS session whose library is making this write, or 0 */
    bool racing;        /* the bytes may hold a secret that user space has yet to learn */
    bool suspect;       /* there is such a secret, and this process read it or is marked */
    bool leaves;        /* the bytes go to an exit, so user space reads them all */
    bool reported;      /* user space has been sent the event, with its present flags and session */
};

/* The operation's request of io_uring, or NULL if it is a system call. */
SHARED_INLINE struct uring_request *find_uring_request(const struct operation *op)
{
    u64 key = op->request;
    return key ? bpf_map_lookup_elem(&uring_requests, &key) : NULL;
}

#define RAW_WORDS 16
#define LOCAL_WORDS 16

struct hook_scratch {
    u64 busy;           /* 0, or the number of this slot plus one */
    u64 raw[RAW_WORDS]; /* a call's arguments before they are decoded: for hooks/ alone */
    struct operation op;
    struct event_subject subject;
    struct user_cursor cursor;
    struct write_progress progress;
    u64 local[LOCAL_WORDS]; /* see SCRATCH_LOCAL() */

    /* The event that is being built. See event.h. */
    struct event event;
    /* Text grows backwards from the data, and the event is copied in front of it to be sent. */
    _Alignas(8) char text[sizeof(struct event) + TEXT_MAX];
    _Alignas(8) char data[EVENT_CONTEXT_MAX + CHUNK];
    /*
     * The verifier bounds an offset and a length separately, so it wants room for their sum after
     * the buffers above. The room also holds a string on its way into the text.
     */
    _Alignas(8) char spare[CHUNK];
};

#define SCRATCH_AREA(area, type)                                     \
    ({                                                               \
        _Static_assert(sizeof(type) <= sizeof(area), "it must fit"); \
        (type *)(area); /* NOLINT(bugprone-macro-parentheses) */     \
    })

/*
 * The local variables of a function that cannot keep them on the stack, as a struct that its file
 * defines. There is one such area, so the function must not call another that uses it.
 */
#define SCRATCH_LOCAL(s, type) SCRATCH_AREA((s)->local, type)

/* A hook can be preempted by another on the same processor. */
#define SCRATCH_SLOTS 4
MAP(scratch_slots, PERCPU_ARRAY, SCRATCH_SLOTS, u32, struct hook_scratch);

/* Declare the result _released_. NULL means that every slot is taken, which counts as a loss. */
SHARED_INLINE struct hook_scratch *scratch_acquire(void)
{
#pragma nounroll
    for (u32 slot = 0; slot < SCRATCH_SLOTS; slot++) {
        u32 key = slot;
        struct hook_scratch *s = bpf_map_lookup_elem(&scratch_slots, &key);
        if (s && !__sync_lock_test_and_set(&s->busy, slot + 1))
            return s;
    }
    count_loss(LOSS_NO_MEMORY);
    return NULL;
}

SHARED_INLINE void scratch_release(struct hook_scratch **s)
{
    if (*s)
        *(volatile u64 *)&(*s)->busy = 0;
}

#define _released_ __attribute__((cleanup(scratch_release)))

/*
 * Looks the same scratch up again. On Linux 6.1 a map helper accepts a key or a value that lies in
 * a map, but not one that is reached through a global function's argument.
 */
SHARED_INLINE struct hook_scratch *scratch_in_map(const struct hook_scratch *s)
{
    u32 key = s->busy - 1;
    return bpf_map_lookup_elem(&scratch_slots, &key);
}

/* What bpf_loop() hands to its callback. */
struct loop_context {
    struct hook_scratch *s;
    struct tracked_process *p;
    struct tracked_stream *stream;
};

enum {
    LOOP_ON,
    LOOP_DONE,
};

#define LOOP_MAX (1 << 23)
