/* See describe.h. */
#include "observe/describe.h"

#include "observe/socket.h"

#define CONTROLLING_TTY (5 << 20) /* /dev/tty */

SHARED_INLINE enum channel_kind kind_of(struct hook_scratch *s, const struct inode *inode, u32 type,
                                        enum channel_use use)
{
    switch (type) {
    case S_IFREG:
        return CHANNEL_FILE;
    case S_IFIFO:
        return CHANNEL_PIPE;
    case S_IFSOCK:
        return describe_socket(s, use != FOR_READING);
    case S_IFCHR:
        /* A monitor cannot tell whether this terminal is outside the process's sandbox. */
        if (settings.scope == WATCH_CHILDREN && BPF_CORE_READ(inode, i_rdev) == CONTROLLING_TTY)
            return CHANNEL_OUTPUT;
        return CHANNEL_NONE;
    default:
        return CHANNEL_NONE;
    }
}

__noinline enum channel_kind describe_descriptor(struct hook_scratch *s, u64 file, u32 fd,
                                                 enum channel_use use)
{
    if (!s)
        return CHANNEL_NONE;
    s->subject.file = file;
    if (!file)
        return CHANNEL_NONE;

    const struct inode *inode = subject_inode(s);
    struct channel *channel = &s->event.write.channel;
    u32 type = identify(inode, &channel->id);
    struct channel_id id = channel->id;
    s->event.write.fd = fd;

    bool writing = use == FOR_WRITING;
    u64 *output_of = writing ? bpf_map_lookup_elem(&outputs, &id) : NULL;
    if (output_of)
        channel->peer_cgroup = *output_of;
    if (output_of && settings.scope == WATCH_CHILDREN)
        return channel->kind = CHANNEL_OUTPUT;
    /* Whether a cgroup's output leaves a sandbox is for user space to say. */
    if (output_of)
        s->event.flags |= EVENT_OUTPUT;

    channel->kind = kind_of(s, inode, type, use);
    if (output_of && channel->kind == CHANNEL_NONE)
        channel->kind = CHANNEL_OUTPUT;
    if (writing && kind_is_socket(channel->kind))
        find_inbox(s);
    return channel->kind;
}
