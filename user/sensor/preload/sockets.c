/* Sockets: where one leads, and whether a watched process is at the other end. */
#include <errno.h>
#include <signal.h>

#include "endpoints.h"
#include "sensor/preload/collector.h"

enum port_use {
    PORT_LISTENS,    /* a watched socket listens there, or takes datagrams */
    PORT_CLIENT,     /* a watched client's own port. The key holds the server's port too */
    PORT_CONNECTING, /* the value counts unfinished connect() calls to this port */
};

struct port_key {
    struct endpoint endpoint;
    u32 netns;
    u16 kind;
    u8 use;
    u8 padding;
    u64 server_port;
};

/* The library has the address that the call named, and the kernel reads a wildcard as loopback. */
static bool peer_is_local(const struct descriptor *socket)
{
    return endpoint_is_local_peer(&socket->local, &socket->peer) ||
           endpoint_is_wildcard(&socket->peer);
}

static struct port_key port_of(const struct descriptor *socket, enum port_use use,
                               struct endpoint at, u16 server_port)
{
    if (use == PORT_CONNECTING || endpoint_is_wildcard(&at))
        at = (struct endpoint){.port = at.port};
    return (struct port_key){at, socket->netns, socket->kind, use, 0, server_port};
}

static u32 *note_port(struct collector *collector, struct port_key port)
{
    return table_get(collector->ports, KEY(port))
               ?: table_put(collector->ports, KEY(port), xalloc(sizeof(u32)));
}

static bool inet_peer_is_watched(struct collector *collector, const struct descriptor *socket,
                                 bool accepted)
{
    if (socket->kind == CHANNEL_RAW || !peer_is_local(socket))
        return false;
    if (accepted) {
        struct port_key client = port_of(socket, PORT_CLIENT, socket->peer, socket->local.port);
        struct port_key server = port_of(socket, PORT_CONNECTING, socket->local, 0);
        const u32 *connecting = table_peek(collector->ports, KEY(server));
        return table_get(collector->ports, KEY(client)) || (connecting && *connecting);
    }
    struct port_key exact = port_of(socket, PORT_LISTENS, socket->peer, 0);
    struct port_key any =
        port_of(socket, PORT_LISTENS, (struct endpoint){.port = socket->peer.port}, 0);
    return table_get(collector->ports, KEY(exact)) || table_get(collector->ports, KEY(any));
}

/*
 * Both ends of a Unix connection must get the same inbox. All that both know is the server's name
 * and the client's pid. For a socket pair, the collector was told both inodes.
 */
static u64 unix_inbox(const struct decoded_message *message, const struct preload_stream *stream,
                      enum data_direction direction)
{
    const struct descriptor *socket = &message->head.descriptor;
    const char *peer = message->text[0], *own = message->text[1];
    if (stream->other_end)
        return mix(CHANNEL_UNIX, direction == OUTWARD ? stream->other_end : socket->id.inode) | 1;
    if (socket->datagram)
        return keyed_hash(TEXT_KEY(direction == OUTWARD ? peer : own)) | 1;
    if (!*peer && !*own)
        return mix(CHANNEL_NONE, socket->peer_pid) | 1; /* a pair from before the watch */

    bool serves = stream->accepted || !*peer;
    u64 connection = mix(keyed_hash(TEXT_KEY(serves ? own : peer)),
                         serves ? socket->peer_pid : stream->connector_pid);
    return mix(connection, serves == (direction == INWARD)) | 1;
}

/*
 * The kernel usually names the process that made the other end. It names none for a datagram socket
 * or outside the sender's PID namespace, and the maker may have exited, as a daemon's first process
 * does. In those cases the peer counts as watched if a watched process bound its name.
 */
static bool unix_peer_is_watched(const struct preload_delivery *delivery,
                                 const struct preload_stream *stream)
{
    pid_t maker = MIN(delivery->message.head.descriptor.peer_pid, INT_MAX);
    if (stream->other_end || (maker && !delivery->same_namespace) ||
        (maker && process_is_known(delivery->collector, maker)))
        return true;
    if (maker && (!kill(maker, 0) || errno != ESRCH))
        return false;
    return table_get(delivery->collector->socket_names, TEXT_KEY(delivery->message.text[0]));
}

/*
 * A connection whose start the collector does not know may have been evicted, along with its TLS
 * state and what was known of its peer. That counts as a loss. Its new offsets lie past any that it
 * had, so that the analyser does not take new bytes for a retry of old ones.
 */
static void resume_if_evicted(struct collector *collector, struct preload_stream *stream,
                              const struct descriptor *socket)
{
    bool connection = socket->kind == CHANNEL_TCP || socket->kind == CHANNEL_UNIX;
    if (!connection || socket->datagram || stream->from_start || stream->other_end ||
        stream->offset || stream->resumed || !table_evictions(collector->connections))
        return;
    stream->resumed = true;
    stream->offset = collector->written;
    collector->forgotten_connections++;
}

struct event channel_event(const struct preload_delivery *delivery, enum event_type type,
                           enum data_direction direction)
{
    const struct descriptor *from = &delivery->message.head.descriptor;
    struct event event = {.type = type,
                          .write = {.frame_at = NO_FRAME,
                                    .channel = {.id = from->id,
                                                .peer = from->peer,
                                                .local_port = from->local.port,
                                                .kind = from->kind,
                                                .netns = from->netns}}};
    if (!kind_is_socket(from->kind))
        return event;

    struct preload_stream *stream = stream_of(delivery->collector, from);
    resume_if_evicted(delivery->collector, stream, from);
    bool watched;
    if (from->kind == CHANNEL_UNIX) {
        watched = stream->peer_watched || unix_peer_is_watched(delivery, stream);
        stream->peer_watched = watched && !from->datagram;
        event.write.channel.inbox = unix_inbox(&delivery->message, stream, direction);
    } else {
        watched = stream->peer_watched ||
                  inet_peer_is_watched(delivery->collector, from, stream->accepted);
        stream->peer_watched = watched && from->kind == CHANNEL_TCP;
        if (watched || direction == INWARD)
            event.write.channel.inbox = network_inbox(&event.write.channel, direction);
    }
    event.flags = (watched ? EVENT_PEER_WATCHED : 0) |
                  (stream->accepted && from->kind == CHANNEL_TCP ? EVENT_ACCEPTED : 0);
    return event;
}

void receive_bind(struct preload_delivery *delivery)
{
    const struct descriptor *socket = &delivery->message.head.descriptor;
    const char *name = delivery->message.text[1];
    if (socket->kind == CHANNEL_UNIX && *name)
        table_put(delivery->collector->socket_names, TEXT_KEY(name), delivery->collector);
    else if (socket->local.port)
        note_port(delivery->collector, port_of(socket, PORT_LISTENS, socket->local, 0));
}

void receive_pair(struct preload_delivery *delivery)
{
    const struct preload_message *head = &delivery->message.head;
    struct descriptor other = head->descriptor;
    other.id.inode = head->offset;
    stream_of(delivery->collector, &head->descriptor)->other_end = other.id.inode;
    stream_of(delivery->collector, &other)->other_end = head->descriptor.id.inode;
}

void receive_connecting(struct preload_delivery *delivery)
{
    const struct descriptor *socket = &delivery->message.head.descriptor;
    /* For a Unix socket, the message has done its job by making the sender a known process. */
    if (socket->kind == CHANNEL_TCP)
        ++*note_port(delivery->collector, port_of(socket, PORT_CONNECTING, socket->peer, 0));
}

static void note_client(struct collector *collector, const struct descriptor *socket, int error)
{
    struct port_key server = port_of(socket, PORT_CONNECTING, socket->peer, 0);
    u32 *connecting = table_peek(collector->ports, KEY(server));
    if (connecting && !--*connecting)
        table_remove(collector->ports, KEY(server));
    if ((!error || error == EINTR) && peer_is_local(socket))
        note_port(collector, port_of(socket, PORT_CLIENT, socket->local, socket->peer.port));
}

void receive_connect(struct preload_delivery *delivery)
{
    const struct decoded_message *message = &delivery->message;
    const struct descriptor *socket = &message->head.descriptor;
    int error = message->head.value;
    if (socket->kind == CHANNEL_TCP)
        note_client(delivery->collector, socket, error);
    /* Connecting a datagram socket sends nothing, but it may then get answers. */
    if (socket->kind == CHANNEL_UDP && peer_is_local(socket))
        receive_bind(delivery);

    bool local = socket->kind == CHANNEL_UNIX;
    if (socket->datagram || error == EISCONN || error == EALREADY ||
        (local ? error : !socket->peer.port))
        return;
    struct preload_stream *stream = stream_of(delivery->collector, socket);
    stream->connector_pid = message->head.pid;
    stream->from_start = true;
    struct event event = channel_event(delivery, EVENT_CONNECT, OUTWARD);
    event.write.error = error;
    emit_event(delivery->collector, delivery->process, event,
               (struct event_payload){.text = {local ? message->text[0] : NULL}});
}

void receive_accept(struct preload_delivery *delivery)
{
    struct preload_stream *stream =
        stream_of(delivery->collector, &delivery->message.head.descriptor);
    stream->accepted = stream->from_start = true;
}

/* Reads from TCP count as input only on a server. The library cannot tell, and reports them all. */
void receive_input(struct preload_delivery *delivery)
{
    const struct decoded_message *message = &delivery->message;
    struct event event = channel_event(delivery, EVENT_INPUT, INWARD);
    u16 kind = event.write.channel.kind;
    if (kind == CHANNEL_TCP && !(event.flags & EVENT_ACCEPTED))
        return;
    event.write.length = message->data_size;
    event.write.fd = message->head.flags & MESSAGE_STDIN ? 0 : UINT32_MAX;
    event.flags |= message->head.value ? EVENT_TRUNCATED : 0;
    emit_event(delivery->collector, delivery->process, event,
               (struct event_payload){.text = {kind == CHANNEL_FILE ? message->text[0] : NULL},
                                      .bytes = message->data,
                                      .len = message->data_size});
}

void receive_reply(struct preload_delivery *delivery)
{
    const struct decoded_message *message = &delivery->message;
    struct endpoint peer = message->head.descriptor.peer, any_port = peer;
    any_port.port = 0;
    if (peer.port != DNS_PORT) {
        if (!table_peek(delivery->collector->replies, KEY(peer)) &&
            !table_peek(delivery->collector->replies, KEY(any_port)))
            return;
        mark_process(delivery->collector, delivery->process);
    }
    delivery->collector->cut_replies += message->head.value;
    struct event event = channel_event(delivery, EVENT_REPLY, INWARD);
    event.write.channel.inbox = 0;
    emit_event(delivery->collector, delivery->process, event,
               (struct event_payload){.bytes = message->data, .len = message->data_size});
}
