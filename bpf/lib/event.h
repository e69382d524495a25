/*
 * Building an event in the scratch, and sending it to user space.
 *
 * Call event_begin(), fill in s->event, add text and data, and call emit(). Text grows backwards,
 * so add an event's last string first.
 */
#pragma once

#include "lib/mount.h"
#include "lib/scratch.h"

/* When the queue fills, events of the lowest priority are dropped first. */
enum queue_priority {
    PRIORITY_RACE, /* bytes that are copied only because they may hold an unlearned secret */
    PRIORITY_COPY, /* bytes that leave, in which the scan found nothing */
    PRIORITY_MINOR,
    PRIORITY_NORMAL,
    PRIORITY_MATCH,
    PRIORITY_ANSWER, /* from a resolver: without it, a secret's home would not be recognised */
};

/* Clears what belongs to one event. The process and the time are added when it is sent. */
int event_begin(struct hook_scratch *s, enum event_type type);

#define FRESH_MARK 0
#define NO_NEW_MARK (-1ULL)

/* Returns whether the event found room in the queue. If it did not, the loss has been counted. */
bool emit_with_mark(struct hook_scratch *s, struct tracked_process *p, enum queue_priority priority,
                    u64 mark);

SHARED_INLINE bool emit(struct hook_scratch *s, struct tracked_process *p,
                        enum queue_priority priority)
{
    return emit_with_mark(s, p, priority, NO_NEW_MARK);
}

/* Like emit(), and gives the process a mark. FRESH_MARK stands for the time of this event. */
SHARED_INLINE bool emit_marking(struct hook_scratch *s, struct tracked_process *p, u64 mark)
{
    return emit_with_mark(s, p, PRIORITY_NORMAL, mark);
}

/*
 * Adds the path of a dentry as the process sees it or, if mount is 0, the path within the dentry's
 * filesystem. A path that does not fit loses its start: that counts as a loss, and returns false.
 */
bool add_path(struct hook_scratch *s, u64 mount, u64 dentry);

/* add_path() for the subject's file. */
SHARED_INLINE bool add_file_path(struct hook_scratch *s)
{
    const struct file *file = (const void *)s->subject.file;
    struct path_position path = kernel_load(struct path_position, &file->f_path);
    return add_path(s, path.mount, path.dentry);
}

/* Adds the string in s->spare. size counts its NUL, and an error in its place adds "". */
int add_spare_text(struct hook_scratch *s, s64 size);

SHARED_INLINE void add_text(struct hook_scratch *s, const void *text)
{
    add_spare_text(s, bpf_probe_read_kernel_str(s->spare, PATH_MAX, text));
}

SHARED_INLINE void add_passed_path(struct hook_scratch *s, u64 address)
{
    add_spare_text(s, read_passed_path(&s->op, s->spare, address));
}
