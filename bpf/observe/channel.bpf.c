/* From a descriptor to the channel behind it. */
#include "lib/task.h"

#define CONTROLLING_TTY (5 << 20) /* /dev/tty */

SHARED_INLINE enum channel_kind kind_of(struct work *w, const struct inode *inode)
{
    switch (BPF_CORE_READ(inode, i_mode) & S_IFMT) {
    case S_IFREG:
        return CHANNEL_FILE;
    case S_IFIFO:
        return CHANNEL_PIPE;
    case S_IFSOCK:
        return describe_socket(w);
    case S_IFCHR:
        /* In a monitor, whose terminal that is cannot be told. */
        if (settings.scope == WATCH_CHILDREN && BPF_CORE_READ(inode, i_rdev) == CONTROLLING_TTY)
            return CHANNEL_OUTPUT;
        return CHANNEL_NONE;
    default:
        return CHANNEL_NONE;
    }
}

/*
 * Fills w->file and the event's channel, and returns the channel's kind. An event of type
 * EVENT_WRITE also learns whether it leaves the sandbox as its output, or reaches a watched peer.
 */
__noinline int describe_channel(struct work *w, u32 fd)
{
    if (!w)
        return CHANNEL_NONE;
    w->file = (u64)file_of(fd);
    if (!w->file)
        return CHANNEL_NONE;

    const struct inode *inode = work_inode(w);
    struct channel *channel = &w->event.write.channel;
    struct channel_id id;
    identify(inode, &id);
    channel->id = id;
    w->event.write.fd = fd;

    bool writing = w->event.type == EVENT_WRITE;
    u64 *owner = writing ? bpf_map_lookup_elem(&outputs, &id) : NULL;
    if (owner)
        channel->peer_cgroup = *owner;
    if (owner && settings.scope == WATCH_CHILDREN)
        return channel->kind = CHANNEL_OUTPUT;
    /* Whether a cgroup's output leaves a sandbox is for user space to say. */
    if (owner)
        w->event.flags |= EVENT_OUTPUT;

    channel->kind = kind_of(w, inode);
    if (owner && channel->kind == CHANNEL_NONE)
        channel->kind = CHANNEL_OUTPUT;
    if (writing && is_socket(channel))
        find_inbox(w);
    return channel->kind;
}

/*
 * Gives a new stream its owner: a socket's file, or for a TLS session the current process. A socket
 * that has had a stream before lost it to an eviction, and with it the place in its protocol.
 */
__noinline int own_stream(const struct channel_id *id, u64 file)
{
    if (!id)
        return 0;
    struct channel_id key = *id;
    if (!file) {
        u32 process = bpf_get_current_pid_tgid() >> 32;
        const struct process *p = bpf_map_lookup_elem(&processes, &process);
        if (p)
            set_owner(&key, (struct owner){process, p->serial, OWNER_PROCESS, false}, BPF_ANY);
        return 0;
    }

    const struct file *socket = (const void *)file;
    struct owner *owner = set_owner(&key, inode_owner(BPF_CORE_READ(socket, f_inode)), BPF_ANY);
    if (owner && owner->has_stream)
        count_loss(LOSS_CHANNEL_TABLE);
    else if (owner)
        owner->has_stream = true;
    return 0;
}
