/* See input.h, and struct write_event for what is reported. */
#include "observe/input.h"

#include "copy_limits.h"
#include "lib/cursor.h"
#include "lib/file.h"
#include "observe/mark.h"

#define ELF_MAGIC 0x464c457f
#define ELF_HEADERS_MAX 1024

SHARED_INLINE u64 input_edge(const struct hook_scratch *s)
{
    return mix(channel_hash(&s->event.write.channel.id), EVENT_INPUT);
}

__noinline int note_written_file(struct hook_scratch *s, struct tracked_process *p)
{
    return s && is_first_report(p, input_edge(s));
}

/* The loader reads a library's header and maps the rest. Code is large, and is not what is sent. */
SHARED_INLINE bool loads_code(const struct operation *op)
{
    if (op->type == OP_MAP)
        return op->flags & (OP_EXECUTABLE | OP_BY_LOADER);
    u32 magic = 0;
    if (op->type == OP_READ && op->buffers.layout == BUFFER_SINGLE &&
        op->offset == AT_FILE_POSITION && op->result < ELF_HEADERS_MAX)
        bpf_probe_read_user(&magic, sizeof(magic), (const void *)op->buffers.address);
    return magic == ELF_MAGIC;
}

/* This and report_stream() return what report_input() does. */
SHARED_INLINE bool report_file(struct hook_scratch *s, struct tracked_process *p)
{
    if (loads_code(&s->op))
        return true;
    if (!is_first_report(p, input_edge(s)))
        return false;
    s->event.flags = is_remote(subject_inode(s)) ? EVENT_REMOTE_FS : 0;
    add_file_path(s);
    emit(s, p, PRIORITY_MINOR);
    return false;
}

SHARED_INLINE void report_truncation(struct hook_scratch *s, struct tracked_process *p)
{
    s->event.flags = EVENT_TRUNCATED;
    s->event.data_size = 0;
    emit(s, p, PRIORITY_MINOR);
}

SHARED_INLINE void copy_read(struct hook_scratch *s, struct tracked_process *p, u64 limit)
{
    cursor_open_received(s, limit);
    s->event.flags = 0;
    emit_cursor(s, p, false);
}

/* The edge's entry in the map edges holds how much of the budget has been spent. */
SHARED_INLINE bool report_stream(struct hook_scratch *s, struct tracked_process *p)
{
    u64 key = mix(p->serial, input_edge(s)), *spent = bpf_map_lookup_elem(&edges, &key);
    u64 before = spent ? *spent : 0, after = before + input_cost(s->op.result);
    if (input_budget_exhausted(before))
        return false;
    bpf_map_update_elem(&edges, &key, &after, BPF_ANY);

    copy_read(s, p, INPUT_BUDGET - before);
    if (input_budget_exhausted(after))
        report_truncation(s, p);
    return true;
}

__noinline bool report_input(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !p)
        return true;
    enum channel_kind kind = s->event.write.channel.kind;
    s64 size = s->op.type == OP_READ && !(s->op.flags & OP_BATCHED) ? s->op.result : 0;
    bool is_stream = kind == CHANNEL_PIPE || kind == CHANNEL_UNIX;
    s->event.type = EVENT_INPUT;
    if (kind == CHANNEL_FILE)
        return report_file(s, p);
    if (p->inputs_copied && is_stream && size)
        copy_read(s, p, size);
    else if (size >= INPUT_READ_MIN && is_stream)
        return report_stream(s, p);
    else if (size >= INPUT_READ_MIN && s->event.flags & EVENT_ACCEPTED &&
             is_first_report(p, EVENT_INPUT))
        report_truncation(s, p);
    return true;
}
