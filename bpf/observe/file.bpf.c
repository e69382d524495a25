/* Files: opens, reads and mappings, filtered by inode and by name before anything is reported. */
#include "lib/task.h"

#define PROT_WRITE 0x2
#define PROT_EXEC 0x4
#define MAP_SHARED 0x1
#define MAP_ANONYMOUS 0x20
#define O_PATH 010000000
#define OPEN_FLAGS_END 040000000

SHARED_INLINE u64 filesystem_of(const struct work *w)
{
    const struct inode *inode = work_inode(w);
    return BPF_CORE_READ(inode, i_sb, s_magic);
}

SHARED_INLINE u64 file_flags(const struct work *w)
{
    struct channel_id id = w->event.write.channel.id;
    struct file_state *state = bpf_map_lookup_elem(&files, &id);
    return state ? state->flags : 0;
}

/* Begins an event about w->file, with both of its paths, and a link's if that is not 0. */
__noinline int begin_file_event(struct work *w, enum event_type type, u64 link)
{
    if (!w)
        return 0;
    const struct file *file = (const void *)w->file;
    const struct inode *inode = work_inode(w);
    event_begin(w, type);
    identify(inode, &w->event.file.id);
    w->event.file.size = BPF_CORE_READ(inode, i_size);
    if (is_remote(inode))
        w->event.flags |= EVENT_REMOTE_FS;
    if (link)
        add_user_text(w, link);
    add_path(w, 0, (u64)BPF_CORE_READ(file, f_path.dentry));
    return add_file_path(w);
}

/* Asks user space to look for TLS and getenv() in w->file, once for each version of it. */
__noinline int inspect_code(struct work *w, struct process *p)
{
    if (!w)
        return 0;
    struct channel_id id;
    const struct inode *inode = work_inode(w);
    identify(inode, &id);
    u64 changed = inode_change_time(inode), *known = bpf_map_lookup_elem(&inspected, &id);
    if (known && *known == changed)
        return 0;

    begin_file_event(w, EVENT_CODE, 0);
    shared.inspection_time = bpf_ktime_get_boot_ns();
    __sync_fetch_and_add(&shared.inspections.produced, 1);
    if (emit(w, p, PRIORITY_NORMAL))
        bpf_map_update_elem(&inspected, &id, &changed, BPF_ANY);
    else
        __sync_fetch_and_add(&shared.inspections.produced, -1);
    return 0;
}

/* A file that is opened for writing and is empty no longer holds what it did. */
__noinline int forget_contents(struct work *w, struct process *p)
{
    if (!w)
        return 0;
    const struct file *file = (const void *)w->file;
    const struct inode *inode = work_inode(w);
    if (BPF_CORE_READ(inode, i_size))
        return 0;
    event_begin(w, EVENT_RESET);
    if (describe_channel(w, w->result) != CHANNEL_FILE)
        return 0;

    struct channel_id id = w->event.write.channel.id;
    u64 flags = file_flags(w);
    reset_channel(w, p);
    /* Not every filesystem gives a reused inode a new generation. */
    if (flags && BPF_CORE_READ(file, f_mode) & FMODE_CREATED)
        bpf_map_delete_elem(&files, &id);
    /* Probes at the old offsets would break the new program. */
    if (flags & FILE_PROBED) {
        bpf_map_delete_elem(&inspected, &id);
        inspect_code(w, p);
    }
    return 0;
}

/* In a monitor, a link makes no credential file of another's. */
SHARED_INLINE bool may_link_to(const struct inode *inode)
{
    return settings.scope == WATCH_CHILDREN ||
           BPF_CORE_READ(inode, i_uid.val) == (u32)bpf_get_current_uid_gid();
}

/* Such an open is a stat(), and could have read nothing. openat2() has a pointer here instead. */
SHARED_INLINE bool only_resolves(const struct work *w)
{
    u64 flags = w->call == CALL_OPEN ? w->args[1] : w->args[2];
    return flags < OPEN_FLAGS_END && flags & O_PATH;
}

SHARED_INLINE int report_failed_open(struct work *w, struct process *p, u64 path)
{
    event_begin(w, EVENT_OPEN);
    w->event.file.error = -w->result;
    add_user_text(w, path);
    return emit(w, p, PRIORITY_MINOR);
}

__noinline int on_open(struct work *w, struct process *p, u64 path)
{
    if (!w)
        return 0;
    if (w->result < 0)
        return !only_resolves(w) && user_name_passes(w, path) && report_failed_open(w, p, path);

    enum open_interest interest = sift_open(w, path);
    if (interest & OPEN_WRITES)
        forget_contents(w, p);
    bool by_link = interest & OPEN_NAMED_BY_LINK && may_link_to(work_inode(w));
    if (!(interest & OPEN_NAMED) && !by_link)
        return 0;

    event_begin(w, EVENT_OPEN);
    if (describe_channel(w, w->result) != CHANNEL_FILE || filesystem_of(w) == PROC_SUPER_MAGIC)
        return 0;
    u64 flags = file_flags(w);
    if (flags & FILE_IGNORED)
        return 0;
    if (!(flags & FILE_CREDENTIAL))
        flag_file(w, FILE_CREDENTIAL);
    begin_file_event(w, EVENT_OPEN, by_link ? path : 0);
    return emit(w, p, PRIORITY_MINOR);
}

/*
 * Sends what the process read along with the event, so that user space learns the secrets even if
 * the file is gone a moment later.
 */
__noinline int report_read(struct work *w, struct process *p)
{
    if (!w)
        return 0;
    w->event.flags |= EVENT_UNLEARNED;
    w->event.file.offset = read_offset(w);
    if (reads_bytes(w) && w->event.file.offset < EVENT_READ_MAX) {
        cursor_open(w, 0);
        w->cursor.limit = min(min(w->cursor.limit, w->position), EVENT_READ_MAX);
        if (!w->cursor.limit || emit_cursor(w, p, true))
            return 0;
    } else if (reads_bytes(w) && !is_news(p, mix(channel_hash(&w->event.file.id), EVENT_READ), 0)) {
        return 0;
    }
    w->event.data_size = 0;
    return emit_marking(w, p, 0);
}

/* The name is tested again here because the descriptor may have come from outside the watch. */
SHARED_INLINE bool is_credential_file(struct work *w)
{
    u64 flags = file_flags(w);
    if (flags & (FILE_CREDENTIAL | FILE_IGNORED))
        return flags & FILE_CREDENTIAL;
    if (read_offset(w) || !file_name_passes(w))
        return false;
    flag_file(w, FILE_CREDENTIAL);
    return true;
}

/* A file or a pipe that is redirected to a tool is in none of its arguments. */
SHARED_INLINE bool is_watched_stdin(u32 fd)
{
    return fd == 0 && settings.scope == WATCH_CHILDREN;
}

/*
 * The process has read from a descriptor, or mapped it, or had the kernel copy from it. Returns
 * whether report_replies() has work.
 */
__noinline int on_read(struct work *w, struct process *p, u32 fd)
{
    if (!w)
        return false;
    event_begin(w, EVENT_TAKE);
    enum channel_kind kind = describe_channel(w, fd);
    /* Until it has seen an exec, user space cannot have asked for the new program's inputs. */
    if (p && kind != CHANNEL_NONE &&
        (p->inputs_watched || p->inputs_copied || is_watched_stdin(fd) || find_race(w, p)))
        report_input(w, p, fd);
    if (is_socket(&w->event.write.channel))
        return on_socket_read(w, p);

    bool anonymous_device = w->event.write.channel.id.device >> 20 == 0;
    if (kind == CHANNEL_FILE && anonymous_device && filesystem_of(w) == PROC_SUPER_MAGIC) {
        if (on_proc_read(w, p))
            report_read(w, p);
        return false;
    }
    if (kind == CHANNEL_FILE && is_credential_file(w)) {
        begin_file_event(w, EVENT_READ, 0);
        report_read(w, p);
        /* Until user space has seen the path, it may yet be an ordinary, marked file. */
        event_begin(w, EVENT_TAKE);
        describe_channel(w, fd);
    }
    if (kind == CHANNEL_FILE || kind == CHANNEL_PIPE)
        take_mark(w, p);
    return false;
}

__noinline int on_mmap(struct work *w, struct process *p)
{
    if (!w || w->args[3] & MAP_ANONYMOUS)
        return 0;
    u32 fd = w->args[4];
    if (w->args[2] & PROT_EXEC) {
        w->file = (u64)file_of(fd);
        if (w->file)
            inspect_code(w, p);
    }
    on_read(w, p, fd);

    if (!(w->args[2] & PROT_WRITE && w->args[3] & MAP_SHARED))
        return 0;
    event_begin(w, EVENT_WRITE);
    w->reported = false;
    return describe_channel(w, fd) == CHANNEL_FILE && put_mark(w, p);
}

/*
 * Also for link(). A file that was never opened under its telling name is not yet known by inode.
 */
__noinline int on_rename(struct work *w, struct process *p, u64 from, u64 to)
{
    if (!w || !user_name_passes(w, from))
        return 0;
    event_begin(w, EVENT_LINK);
    w->event.flags = EVENT_UNLEARNED;
    add_user_text(w, to);
    add_user_text(w, from);
    return emit(w, p, PRIORITY_NORMAL);
}
