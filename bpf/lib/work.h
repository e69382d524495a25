/*
 * One hook's work in progress, and the functions that the sensor's files offer each other.
 *
 * They are global functions, which the verifier checks once each and apart from their callers.
 * That keeps loading quick, at the price of a test for NULL at the top of each, and of kernel
 * pointers that travel as integers. Older kernels allow eight frames, bpf_loop()'s callbacks
 * included, and the deepest calls here take all eight.
 */
#pragma once

#include "lib/maps.h"
#include "wire.h"

#define CHUNK 8192
#define TEXT_MAX 6144
#define EVENT_MAX (sizeof(struct event) + TEXT_MAX + EVENT_CONTEXT_MAX + CHUNK)
#define NAME_MAX 256
#define UNIX_PATH_MAX 108

/* When the queue fills, the lowest goes first. */
enum priority {
    PRIORITY_RACE, /* a copy made only because a secret may be unlearned */
    PRIORITY_COPY, /* bytes that leave, in which the scan found nothing */
    PRIORITY_MINOR,
    PRIORITY_NORMAL,
    PRIORITY_MATCH,
    PRIORITY_ANSWER, /* from a resolver: without it, a secret's home would not be recognised */
};

/* What is of interest in a successful open. Mostly, nothing is. */
enum open_interest {
    OPEN_WRITES = 1 << 0,
    OPEN_NAMED = 1 << 1,         /* for reading, and the file's name passes the filter */
    OPEN_NAMED_BY_LINK = 1 << 2, /* the path that was passed does: dotfiles are often links */
};

/* A position in user memory: one buffer, or a vector of them. */
struct cursor {
    u64 base;
    u64 left; /* of the current buffer */
    u64 vector;
    u64 vector_left;
    u64 skip;
    u64 limit;
    u64 done;
    bool faulted;
};

/* Enforcement's place in a DNS message, and in a pattern that it tries the name against. */
struct lookup {
    u64 at, end;
    u64 records_at, records;
    u64 name_len, label_left, dots;
    u64 in_pattern, in_name, after_star, star_took;
    u64 verdict; /* enum query_verdict */
    bool framed;
    bool valid;
};

struct work {
    u64 busy; /* 0, or the number of its slot plus one */

    u64 call; /* enum syscall_group */
    u64 args[6];
    s64 result;
    u64 goroutine;
    bool compat;
    bool returning;

    u64 file; /* the struct file that the event is about */
    u64 sock;
    u64 netns;   /* enforcement: the cookie of the socket's network namespace */
    u64 address; /* a socket address in user memory, or 0 */
    u64 address_len;
    struct cursor cursor;
    u64 len; /* of the chunk */
    u64 position;
    u64 scanned;  /* how far into the data the value scan has come */
    bool racing;  /* the bytes may hold a secret that user space has yet to learn */
    bool suspect; /* and this very process has learned it, or is marked */
    bool leaves;  /* the bytes go to an exit, so user space reads them all */
    bool reported;
    bool matched;
    bool wanted;
    bool incomplete;
    u64 wait_until;   /* when the write in hand stops waiting for room in the queue */
    u64 spliced_from; /* as in struct stream */
    u64 match_key;    /* if not 0, a match is passed over that was seen with this key before */
    u64 session;      /* the TLS session that the socket belongs to */

    u64 mount;
    u64 dentry;
    struct name_words name;
    union variable_name variable;
    u64 socket_name[UNIX_PATH_MAX / 8 + 1];

    struct lookup lookup;
    u64 digest; /* of a DNS answer */

    struct event event;
    /* Text grows backwards from the data, and the event is copied in front of it to be sent. */
    _Alignas(8) char text[sizeof(struct event) + TEXT_MAX];
    _Alignas(8) char data[EVENT_CONTEXT_MAX + CHUNK];
    _Alignas(8) char slack[CHUNK]; /* lets the verifier bound an offset and a length apart */
};

/* A hook can be preempted by another on the same processor. */
#define WORK_SLOTS 4
MAP(work_slots, PERCPU_ARRAY, WORK_SLOTS, u32, struct work);

SHARED_INLINE struct work *work_acquire(void)
{
    for (u32 slot = 0; slot < WORK_SLOTS; slot++) {
        u32 key = slot;
        struct work *w = bpf_map_lookup_elem(&work_slots, &key);
        if (w && !__sync_lock_test_and_set(&w->busy, slot + 1))
            return w;
    }
    count_loss(LOSS_NO_MEMORY);
    return NULL;
}

/* Linux 6.1 takes a map's value from another map, but not through a global function's argument. */
SHARED_INLINE struct work *work_in_map(const struct work *w)
{
    u32 key = w->busy - 1;
    return bpf_map_lookup_elem(&work_slots, &key);
}

SHARED_INLINE void work_release(struct work **w)
{
    if (*w)
        *(volatile u64 *)&(*w)->busy = 0;
}

#define _released_ __attribute__((cleanup(work_release)))

/* What bpf_loop() hands to its callback. */
struct loop {
    struct work *w;
    struct process *p;
    struct stream *stream;
};

enum {
    LOOP_ON,
    LOOP_DONE,
};

#define LOOP_MAX (1 << 23)

/* Clears what belongs to one event. The process and time are added when it is sent. */
SHARED_INLINE void event_begin(struct work *w, enum event_type type)
{
    w->event.type = type;
    w->event.flags = 0;
    w->event.text_size = 0;
    w->event.data_size = 0;
    __builtin_memset(&w->event.write, 0, sizeof(w->event.write));
}

#define BURST_EVENTS 500

SHARED_INLINE bool is_flooding(const struct process *p)
{
    return p->burst_events > BURST_EVENTS;
}

/* queue.bpf.c */
int emit(struct work *w, struct process *p, enum priority priority);
int emit_marking(struct work *w, struct process *p, u64 mark);
int wait_for_room(struct work *w, struct process *p, enum priority priority);
int wait_for_set_up(struct process *p);
int find_race(struct work *w, struct process *p);
int emit_blind_spot(struct work *w, struct process *p, enum blind_spot spot);

/* cursor.bpf.c */
int cursor_open(struct work *w, u32 message);
int cursor_read(struct work *w, u32 at);
int emit_cursor(struct work *w, struct process *p, u32 marking);

/* path.bpf.c, name.bpf.c */
int add_path(struct work *w, u64 mount, u64 dentry);
int add_file_path(struct work *w);
int add_slack(struct work *w, s64 size);
int file_name_passes(struct work *w);
int user_name_passes(struct work *w, u64 address);
int sift_open(struct work *w, u64 path);

/* channel.bpf.c, socket.bpf.c, unix.bpf.c, reply.bpf.c, answer.bpf.c */
int find_unix_inbox(struct work *w);
int note_unix_socket(struct work *w, u64 cgroup);
int find_own_unix_inbox(struct work *w);
int on_unix_connect(struct work *w, struct process *p);
int describe_channel(struct work *w, u32 fd);
int describe_socket(struct work *w);
int find_inbox(struct work *w);
int add_socket_path(struct work *w);
int note_socket(struct work *w, u64 cgroup);
int on_socket(struct work *w, struct process *p, u32 fd);
int on_bind(struct work *w);
int on_connect(struct work *w, struct process *p);
int on_socket_read(struct work *w, struct process *p);
int report_replies(struct work *w, struct process *p);
int is_real_answer(struct work *w);

/* mark.bpf.c */
int is_news(struct process *p, u64 edge, u64 mark);
int take_mark(struct work *w, struct process *p);
int put_mark(struct work *w, struct process *p);
int mark_channel(struct work *w, u64 mark);
int reset_channel(struct work *w, struct process *p);
int flag_file(struct work *w, u32 flags);

/* file.bpf.c, input.bpf.c, memory.bpf.c, getenv.bpf.c */
int note_written_file(struct work *w, struct process *p);
int report_input(struct work *w, struct process *p, u32 fd);
int begin_file_event(struct work *w, enum event_type type, u64 link);
int report_read(struct work *w, struct process *p);
int on_open(struct work *w, struct process *p, u64 path);
int on_read(struct work *w, struct process *p, u32 fd);
int on_mmap(struct work *w, struct process *p);
int on_rename(struct work *w, struct process *p, u64 from, u64 to);
int on_proc_read(struct work *w, struct process *p);
int on_memory_read(struct work *w, struct process *p, u32 target);
int report_getenv(struct work *w, struct process *p);
int inspect_code(struct work *w, struct process *p);

/* write.bpf.c, copy.bpf.c, stream.bpf.c, scan.bpf.c, protocol.bpf.c, tls.bpf.c */
int on_write_entry(struct work *w, struct process *p, struct thread *thread);
int on_write_return(struct work *w, struct process *p, struct thread *thread);
int on_copy(struct work *w, struct process *p, u32 from, u32 to);
int send_stream(struct work *w, struct process *p, struct stream *stream);
int scan_chunk(struct work *w);
int protocol_wants(struct work *w, struct stream *stream);
int follow_tls(struct work *w, struct process *p, struct stream *stream);

/* process.bpf.c */
int adopt_current(void);

SHARED_INLINE int add_text(struct work *w, const void *text)
{
    return add_slack(w, bpf_probe_read_kernel_str(w->slack, TEXT_MAX / 2, text));
}

SHARED_INLINE int add_user_text(struct work *w, u64 address)
{
    return add_slack(w, bpf_probe_read_user_str(w->slack, TEXT_MAX / 2, (const void *)address));
}

/* A name in a program's constants may not be paged in until getenv() itself has read it. */
SHARED_INLINE void catch_up_on_getenv(struct work *w, struct process *p)
{
    if (!p->unread_variable)
        return;
    report_getenv(w, p);
    p->unread_variable = 0;
}
