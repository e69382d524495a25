/*
 * Writes. The library sends every byte, because the value filter must stay out of watched
 * processes. What leaves the watch is passed on whole. Any other write is passed on only where the
 * filter hits or a mark moves.
 */
#include "sensor/preload/collector.h"

static struct preload_stream *find_stream(struct table *table, const void *key, size_t len)
{
    return table_get(table, key, len)
               ?: table_put(table, key, len, xalloc(sizeof(struct preload_stream)));
}

struct preload_stream *stream_of(struct collector *collector, const struct descriptor *channel)
{
    if (channel->kind == CHANNEL_OUTPUT)
        return find_stream(collector->outputs, KEY(channel->id));
    bool socket = kind_is_socket(channel->kind);
    return find_stream(socket ? collector->connections : collector->streams, KEY(channel->id));
}

static struct preload_stream *session_stream(const struct preload_delivery *delivery, u64 session)
{
    const u64 key[3] = {delivery->process->serial,
                        session}; /* a length that no channel's key has */
    return find_stream(delivery->collector->connections, KEY(key));
}

void write_stream_free(void *stream)
{
    free(((struct preload_stream *)stream)->path);
    explicit_bzero(stream, sizeof(struct preload_stream));
    free(stream);
}

static bool filter_hits(const struct value_filter *filter, const char *bytes, size_t len)
{
    return filter_next_hit(filter, bytes, len, 0) < len;
}

static bool may_hold_value(const struct value_filter *filter, const struct preload_stream *stream,
                           const struct decoded_message *message)
{
    char seam[2 * FILTER_OVERLAP];
    size_t before = MIN(stream->context_len, FILTER_OVERLAP),
           after = MIN(message->data_size, FILTER_OVERLAP);
    memcpy(seam, stream->context + stream->context_len - before, before);
    memcpy(seam + before, message->data, after);
    bool hit = after && (filter_hits(filter, seam, before + after) ||
                         filter_hits(filter, message->data, message->data_size));
    explicit_bzero(seam, sizeof(seam));
    return hit;
}

static void advance(struct preload_stream *stream, const struct decoded_message *message)
{
    if (message->head.flags & MESSAGE_UNCOPIED) {
        stream->context_len = 0;
        stream->offset = MIN(stream->offset + message->head.length, STREAM_OFFSET_LIMIT);
        return;
    }
    size_t added = MIN(message->data_size, EVENT_CONTEXT_MAX);
    size_t kept = MIN(stream->context_len, EVENT_CONTEXT_MAX - added);
    memmove(stream->context, stream->context + stream->context_len - kept, kept);
    memcpy(stream->context + kept, message->data + message->data_size - added, added);
    stream->context_len = kept + added;
    stream->offset += message->data_size;
}

static void emit_write(const struct preload_delivery *delivery, struct preload_stream *stream,
                       struct event event, bool with_data)
{
    const struct decoded_message *message = &delivery->message;
    struct event_payload payload = {
        .text = {event.write.channel.kind == CHANNEL_UNIX ? message->text[0] : stream->path}};
    if (with_data) {
        payload.context = stream->context;
        payload.context_len = event.write.context = stream->context_len;
        payload.bytes = message->data;
        payload.len = message->data_size;
    }
    event.write.offset = stream->offset;
    event.write.length = message->head.length;
    stream->reported = true;
    emit_event(delivery->collector, delivery->process, event, payload);
}

/*
 * Looks at the start of a write to a TCP socket. The event names the socket's TLS session if the
 * analyser has plaintext that waits to learn its socket.
 */
static void follow_tls(const struct preload_delivery *delivery, struct preload_stream *stream,
                       struct event *event)
{
    const struct decoded_message *message = &delivery->message;
    const u8 *bytes = (const u8 *)message->data;
    bool record = message->data_size > TLS_HEADER && bytes[1] == TLS_VERSION_MAJOR &&
                  tls_starts_encrypted_records(bytes[0]);

    bool known = stream->session;
    if (!known && record)
        stream->session = message->head.session;
    if (stream->session) {
        struct preload_stream *plaintext = session_stream(delivery, stream->session);
        /* The socket knows the session, but the session's entry is new: it was evicted. */
        if (known && !plaintext->socket.kind && table_evictions(delivery->collector->connections))
            delivery->collector->forgotten_connections++;
        if (!known || plaintext->reported)
            event->write.session = stream->session;
        plaintext->reported = false;
        plaintext->socket = event->write.channel;
    }
}

/* True once for a client's socket: when its records first show TLS data that nobody has read. */
static bool turns_opaque(struct preload_stream *stream, const struct decoded_message *message)
{
    struct tls_records *records = &stream->records;
    const u8 *bytes = (const u8 *)message->data;
    if (!message->head.offset)
        tls_records_begin(records, bytes, message->data_size, stream->offset);
    tls_records_follow_unread(records, bytes, message->data_size, stream->offset);
    return tls_records_turn_opaque(records);
}

/* Whether the analyser needs all of a write's bytes: see struct write_event. */
static bool leaves(const struct event *event)
{
    u16 kind = event->write.channel.kind;
    if (kind == CHANNEL_UNIX)
        return !(event->flags & EVENT_PEER_WATCHED);
    return kind == CHANNEL_OUTPUT || kind_is_network(kind);
}

static void begin_file_write(const struct preload_delivery *delivery, struct preload_stream *stream,
                             struct event event)
{
    const struct decoded_message *message = &delivery->message;
    if (*message->text[0]) {
        free(stream->path);
        stream->path = xstrdup(message->text[0]);
        files_check_write(delivery, stream->path);
    }
    if (message->head.descriptor.size)
        return;
    stream->context_len = 0;
    event.type = EVENT_RESET;
    if (unmark_channel(delivery->collector, &event.write.channel))
        emit_event(delivery->collector, delivery->process, event, (struct event_payload){0});
}

static void write_plaintext(const struct preload_delivery *delivery)
{
    u64 session = delivery->message.head.session;
    struct preload_stream *stream = session_stream(delivery, session);
    struct event event = {.type = EVENT_WRITE,
                          .flags = EVENT_PLAINTEXT,
                          .write = {.session = session, .frame_at = NO_FRAME}};
    /* The rest of a long write is reported on return, when its socket has been seen already. */
    bool late = delivery->message.head.offset && !stream->reported;
    if (late)
        event.write.channel = stream->socket;
    emit_write(delivery, stream, event, true);
    stream->reported = !late;
    advance(stream, &delivery->message);
}

static void emit_result(const struct preload_delivery *delivery, struct preload_stream *stream,
                        int error)
{
    struct event event = channel_event(delivery, EVENT_RESULT, OUTWARD);
    event.write.error = error;
    stream->reported = false;
    emit_event(delivery->collector, delivery->process, event, (struct event_payload){0});
}

void receive_write(struct preload_delivery *delivery)
{
    const struct decoded_message *message = &delivery->message;
    struct collector *collector = delivery->collector;
    if (message->head.flags & MESSAGE_PLAINTEXT) {
        write_plaintext(delivery);
        return;
    }

    struct event event = channel_event(delivery, EVENT_WRITE, OUTWARD);
    const struct channel *channel = &event.write.channel;
    struct preload_stream *stream = stream_of(collector, &message->head.descriptor);
    if (!message->head.offset && channel->kind == CHANNEL_FILE)
        begin_file_write(delivery, stream, event);
    if (!message->head.offset && channel->kind == CHANNEL_TCP)
        follow_tls(delivery, stream, &event);
    if (channel->kind == CHANNEL_TCP && !stream->session && !(event.flags & EVENT_ACCEPTED) &&
        turns_opaque(stream, message))
        event.flags |= EVENT_OPAQUE;

    bool hit = may_hold_value(collector->sensor.filter, stream, message);
    if (hit)
        mark_channel(collector, channel);
    bool change = put_mark(collector, delivery->process, &event);
    bool whole = leaves(&event);
    if (whole && message->head.flags & MESSAGE_UNCOPIED)
        event.flags |= EVENT_UNCOPIED;
    bool with_data = hit || (message->data_size && whole);
    if (with_data || change || event.write.session || event.flags & (EVENT_OPAQUE | EVENT_UNCOPIED))
        emit_write(delivery, stream, event, with_data);
    advance(stream, message);
    collector->written += message->data_size;

    /* For a write to any other channel, the library saves a message and reports only a failure. */
    if (stream->reported && (!kind_is_network(channel->kind) || event.flags & EVENT_UNCOPIED))
        emit_result(delivery, stream, 0);
}

void receive_result(struct preload_delivery *delivery)
{
    const struct preload_message *head = &delivery->message.head;
    bool plaintext = head->flags & MESSAGE_PLAINTEXT;
    struct preload_stream *stream = plaintext ? session_stream(delivery, head->session)
                                              : stream_of(delivery->collector, &head->descriptor);
    stream->offset -= MIN(head->length, stream->offset);
    stream->context_len -= MIN(head->length, stream->context_len);
    if (!plaintext && stream->reported)
        emit_result(delivery, stream, head->value);
}
