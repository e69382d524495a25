/* From an open file to the channel behind it, as the event describes that. */
#pragma once

#include "channels.h"
#include "lib/event.h"
#include "lib/file.h"
#include "observe/unix.h"

enum channel_use {
    FOR_READING,    /* or for anything else that needs no more than the file itself tells */
    FOR_CONNECTING, /* a socket that has no peer takes the one that the operation names */
    FOR_WRITING,    /* likewise, and the event says if an output or a watched peer gets the bytes */
};

/*
 * Makes the file the scratch's subject, and fills in the event's channel. Call event_begin() first.
 */
enum channel_kind describe_descriptor(struct hook_scratch *s, u64 file, u32 fd,
                                      enum channel_use use);

SHARED_INLINE enum channel_kind describe_channel(struct hook_scratch *s,
                                                 const struct open_file *file)
{
    return describe_descriptor(s, file->file, file->fd, FOR_READING);
}

/* For the target of a write, a copy or a shared mapping. */
SHARED_INLINE enum channel_kind describe_destination(struct hook_scratch *s)
{
    return describe_descriptor(s, s->op.target.file, s->op.target.fd, FOR_WRITING);
}

/* Adds the path of the event's file or Unix socket, unless the event has it already. */
SHARED_INLINE void add_channel_name(struct hook_scratch *s)
{
    if (s->event.text_size)
        return;
    if (s->event.write.channel.kind == CHANNEL_FILE)
        add_file_path(s);
    else if (s->event.write.channel.kind == CHANNEL_UNIX)
        add_socket_path(s);
}
