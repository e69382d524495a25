/* What a program reads, so that user space can tell bytes that it passes on from its own. */
#include "lib/channel.h"
#include "lib/task.h"

/* Fewer bytes than this hide no secret. Event loops wake each other with such reads. */
#define INPUT_MIN 16
/* How much is copied of what one pipe gives. Each read counts as READ_COST at least. */
#define INPUT_MAX (64 << 10)
#define READ_COST 512

#define ELF_MAGIC 0x464c457f
#define ELF_HEADERS_MAX 1024
#define PROT_EXEC 0x4
#define MAP_DENYWRITE 0x800

SHARED_INLINE u64 input_edge(const struct work *w)
{
    return mix(channel_hash(&w->event.write.channel.id), EVENT_INPUT);
}

/* A file that the program has written itself explains nothing. */
__noinline int note_written_file(struct work *w, struct process *p)
{
    return w && is_news(p, input_edge(w), 0);
}

/* The loader reads a library's header and maps the rest. Code is large, and nobody's upload. */
SHARED_INLINE bool loads_code(const struct work *w)
{
    if (w->call == CALL_MMAP)
        return w->args[2] & PROT_EXEC || w->args[3] & MAP_DENYWRITE;
    u32 magic = 0;
    if (w->call == CALL_READ && w->result < ELF_HEADERS_MAX)
        bpf_probe_read_user(&magic, sizeof(magic), (const void *)w->args[1]);
    return magic == ELF_MAGIC;
}

SHARED_INLINE bool report_file(struct work *w, struct process *p)
{
    const struct inode *inode = work_inode(w);
    if (loads_code(w) || !is_news(p, input_edge(w), 0))
        return false;
    w->event.flags = is_remote(inode) ? EVENT_REMOTE_FS : 0;
    add_file_path(w);
    return emit(w, p, PRIORITY_MINOR);
}

SHARED_INLINE bool report_truncation(struct work *w, struct process *p)
{
    w->event.flags = EVENT_TRUNCATED;
    w->event.data_size = 0;
    return emit(w, p, PRIORITY_MINOR);
}

SHARED_INLINE void copy_read(struct work *w, struct process *p, u64 limit)
{
    cursor_open(w, 0);
    w->cursor.limit = min(min(w->cursor.limit, w->position), limit);
    w->event.flags = 0;
    emit_cursor(w, p, false);
    w->address = 0;
}

SHARED_INLINE bool report_stream(struct work *w, struct process *p)
{
    u64 key = mix(p->serial, input_edge(w)), *seen = bpf_map_lookup_elem(&edges, &key);
    u64 before = seen ? *seen : 0, after = before + (w->result < READ_COST ? READ_COST : w->result);
    if (before > INPUT_MAX)
        return false;
    bpf_map_update_elem(&edges, &key, &after, BPF_ANY);

    copy_read(w, p, INPUT_MAX - before);
    return after > INPUT_MAX && report_truncation(w, p);
}

/* The event's channel is what the process has read from, and it is left as it was found. */
__noinline int report_input(struct work *w, struct process *p, u32 fd)
{
    if (!w || !p)
        return 0;
    enum channel_kind kind = w->event.write.channel.kind;
    s64 size = w->call >= CALL_READ && w->call <= CALL_RECVMSG ? w->result : 0;
    bool is_stream = kind == CHANNEL_PIPE || kind == CHANNEL_UNIX;
    w->event.type = EVENT_INPUT;
    if (p->inputs_copied && is_stream && size)
        copy_read(w, p, size);
    else if (kind == CHANNEL_FILE)
        report_file(w, p);
    else if (size >= INPUT_MIN && is_stream)
        report_stream(w, p);
    else if (size >= INPUT_MIN && w->event.flags & EVENT_ACCEPTED && is_news(p, EVENT_INPUT, 0))
        report_truncation(w, p);

    event_begin(w, EVENT_TAKE);
    return describe_channel(w, fd);
}
