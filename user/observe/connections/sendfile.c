#include "observe/connections/sendfile.h"

#include <unistd.h>

#include "observe/connections/content.h"
#include "observe/connections/stream.h"

#define COPY_MAX ((uint64_t)64 << 20)
#define COPY_PIECE ((size_t)64 << 10)

/* Returns how far the file could be read. It may have been cut short since it was sent. */
static uint64_t feed_range(struct pending_send *pending, int fd, uint64_t at, uint64_t end)
{
    _cleanup_(buffer_free) struct buffer piece = {0};
    char *data = buffer_extend(&piece, EVENT_CONTEXT_MAX + COPY_PIECE);
    struct http_part part = {.place = PLACE_RAW, .data = data};
    for (; at < end; at += part.len - part.context) {
        part.context = MIN(at, EVENT_CONTEXT_MAX);
        ssize_t len =
            pread(fd, data, part.context + MIN(end - at, COPY_PIECE), (off_t)(at - part.context));
        if (len <= (ssize_t)part.context)
            break;
        part.len = len;
        pending->from_file = true;
        stream_append(pending, &part);
    }
    pending->from_file = false;
    return at;
}

/*
 * Under enforcement a copy is reported before it is known how much of it the socket will take. The
 * next copy then overlaps this one, and the overlap is not read twice.
 */
static uint64_t first_new_byte(const struct connection *connection, const struct event *event)
{
    bool goes_on =
        event->write.hold && !connection->wire.position.id &&
        !memcmp(&connection->copied_file, &event->write.source, sizeof(struct channel_id));
    return goes_on && event->write.offset ? MAX(event->write.offset, connection->copied_until)
                                          : event->write.offset;
}

void sendfile_read(struct pending_send *pending, const struct event *event)
{
    struct connection *connection = pending->connection;
    const char *path = event_text(event, 0);
    _cleanup_close_ int fd = event->flags & EVENT_REMOTE_FS
                                 ? -1
                                 : sensor_open_file(pending->actor->shared->sensor,
                                                    (pid_t)event->pid, path, &event->write.source);
    uint64_t at = first_new_byte(connection, event),
             end = event->write.offset + event->write.length;
    if (fd >= 0) {
        origins_note_copy(pending->connections->origins, pending->actor, event);
        at = feed_range(pending, fd, at, MIN(end, at + COPY_MAX));
    }
    connection->copied_file = event->write.source;
    connection->copied_until = at;
    if (at >= end)
        return;
    emit_gap(pending->actor, "copy_unscanned", path, 1);
    pending_send_add_unread(pending, "copy_unscanned");
}
