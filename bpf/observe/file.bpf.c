/* See file.h. A file is filtered by its inode and by its name before anything is reported. */
#include "observe/file.h"

#include "lib/cursor.h"
#include "lib/quiet.h"
#include "observe/describe.h"
#include "observe/mark.h"
#include "observe/name_filter.h"

SHARED_INLINE u64 file_flags(const struct hook_scratch *s)
{
    struct channel_id id = s->event.write.channel.id;
    struct file_state *state = bpf_map_lookup_elem(&files, &id);
    return state ? state->flags : 0;
}

/* Returns whether both paths fitted. */
SHARED_INLINE bool add_resolved_paths(struct hook_scratch *s)
{
    const struct file *file = (const void *)s->subject.file;
    return add_path(s, 0, (u64)BPF_CORE_READ(file, f_path.dentry)) && add_file_path(s);
}

__noinline int begin_file_event(struct hook_scratch *s, enum event_type type, u64 passed_path)
{
    if (!s)
        return 0;
    const struct inode *inode = subject_inode(s);
    event_begin(s, type);
    identify(inode, &s->event.file.id);
    s->event.file.size = BPF_CORE_READ(inode, i_size);
    if (is_remote(inode))
        s->event.flags |= EVENT_REMOTE_FS;

    if (passed_path)
        add_passed_path(s, passed_path);
    if (add_resolved_paths(s) || !passed_path)
        return 0;
    /* A process can pad the path that it passes. The resolved paths are evidence, so they win. */
    s->event.text_size = 0;
    return add_resolved_paths(s);
}

__noinline int inspect_code(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return 0;
    struct channel_id id;
    const struct inode *inode = subject_inode(s);
    identify_code(inode, &id);
    u64 changed = inode_change_time(inode), *known = bpf_map_lookup_elem(&inspected, &id);
    bool is_known = known && *known == changed;
    if (is_known && !(settings.sees_all_packets && is_pending(&shared.inspections)))
        return 0;

    /* Another cgroup may have asked for this very file a moment ago. */
    struct inspection_request *request = last_inspection_of(bpf_get_current_cgroup_id());
    request->time = bpf_ktime_get_boot_ns();
    request->number = __sync_fetch_and_add(&shared.inspections.produced, !is_known) + !is_known;
    if (is_known)
        return 0;

    begin_file_event(s, EVENT_CODE, 0);
    s->event.file.id = id;
    if (emit(s, p, PRIORITY_NORMAL))
        bpf_map_update_elem(&inspected, &id, &changed, BPF_ANY);
    else
        __sync_fetch_and_add(&shared.inspections.produced, -1);
    return 0;
}

/* If a file that was opened for writing is empty, what the sensor knew of its contents is stale. */
__noinline int forget_contents(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return 0;
    const struct file *file = (const void *)s->op.target.file;
    const struct inode *inode = inode_of(s->op.target.file);
    if (BPF_CORE_READ(inode, i_size))
        return 0;
    event_begin(s, EVENT_RESET);
    if (describe_channel(s, &s->op.target) != CHANNEL_FILE)
        return 0;

    struct channel_id id = s->event.write.channel.id;
    u64 flags = file_flags(s);
    reset_channel(s, p);
    /* Not every filesystem gives a reused inode a new generation. */
    if (flags && BPF_CORE_READ(file, f_mode) & FMODE_CREATED)
        bpf_map_delete_elem(&files, &id);
    /* Probes at the old offsets would break the program that is about to be written. */
    if (flags & FILE_PROBED) {
        bpf_map_delete_elem(&inspected, &id);
        inspect_code(s, p);
    }
    return 0;
}

/* Under a monitor, a user's link must not turn another user's file into a credential file. */
SHARED_INLINE bool may_link_to(const struct inode *inode)
{
    return settings.scope == WATCH_CHILDREN ||
           BPF_CORE_READ(inode, i_uid.val) == (u32)bpf_get_current_uid_gid();
}

SHARED_INLINE int report_failed_open(struct hook_scratch *s, struct tracked_process *p)
{
    event_begin(s, EVENT_OPEN);
    s->event.file.error = -s->op.result;
    add_passed_path(s, s->op.path);
    return emit(s, p, PRIORITY_MINOR);
}

SHARED_INLINE int report_open(struct hook_scratch *s, struct tracked_process *p, u64 passed_path)
{
    event_begin(s, EVENT_OPEN);
    if (describe_channel(s, &s->op.target) != CHANNEL_FILE || is_in_procfs(subject_inode(s)))
        return 0;
    u64 flags = file_flags(s);
    if (flags & FILE_IGNORED)
        return 0;
    if (!(flags & FILE_CREDENTIAL))
        flag_file(s, FILE_CREDENTIAL);
    begin_file_event(s, EVENT_OPEN, passed_path);
    return emit(s, p, PRIORITY_MINOR);
}

__noinline int observe_open(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return 0;
    u32 mode = FMODE_READ;
    if (s->op.result >= 0)
        mode = kernel_load(u32, &((const struct file *)s->op.target.file)->f_mode);
    if (mode & FMODE_WRITE)
        forget_contents(s, p);
    if (!(mode & FMODE_READ) || (s->op.result < 0 && s->op.flags & OP_RESOLVES_ONLY))
        return 0;

    /* Dotfiles are often links, and then only the path that was passed has the telling name. */
    bool is_passed_name = user_name_passes(s, s->op.path);
    if (s->op.result < 0 && is_passed_name)
        return report_failed_open(s, p);
    bool by_link = is_passed_name && may_link_to(inode_of(s->op.target.file));
    if (by_link || (s->op.result >= 0 && file_name_passes(s, s->op.target.file)))
        return report_open(s, p, by_link ? s->op.path : 0);
    if (!is_passed_name && !(mode & FMODE_WRITE))
        note_quiet(s->op.quiet_key);
    return 0;
}

/*
 * A credential file that was never opened has no flag on its inode, and its new name may not pass
 * the filter. So the rename is reported.
 */
__noinline int observe_rename(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !user_name_passes(s, s->op.path))
        return 0;
    event_begin(s, EVENT_LINK);
    s->event.flags = EVENT_UNLEARNED;
    add_passed_path(s, s->op.new_path);
    add_passed_path(s, s->op.path);
    return emit(s, p, PRIORITY_NORMAL);
}

/* A mapping or a copy counts as a read from the start. */
SHARED_INLINE u64 read_offset(const struct operation *op)
{
    return op->type == OP_READ ? source_offset(op) : 0;
}

/* A first read tests the name again, since the file may have been opened outside the watch. */
__noinline bool is_credential_file(struct hook_scratch *s)
{
    if (!s)
        return false;
    u64 flags = file_flags(s);
    if (flags & (FILE_CREDENTIAL | FILE_IGNORED))
        return flags & FILE_CREDENTIAL;
    if (read_offset(&s->op) || !file_name_passes(s, s->subject.file))
        return false;
    flag_file(s, FILE_CREDENTIAL);
    return true;
}

__noinline int report_read(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return 0;
    bool has_bytes = s->op.type == OP_READ;
    s->event.flags |= EVENT_UNLEARNED;
    s->event.file.offset = read_offset(&s->op);
    if (has_bytes && s->event.file.offset < EVENT_READ_MAX) {
        cursor_open_received(s, EVENT_READ_MAX);
        if (!s->cursor.limit || emit_cursor(s, p, true))
            return 0;
    } else if (has_bytes && !is_first_report(p, mix(channel_hash(&s->event.file.id), EVENT_READ))) {
        return 0;
    }
    s->event.data_size = 0;
    return emit_marking(s, p, FRESH_MARK);
}
