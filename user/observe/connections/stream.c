#include "observe/connections/stream.h"

#include "base/clock.h"
#include "base/text.h"
#include "observe/connections/content.h"
#include "observe/connections/head_cache.h"
#include "observe/connections/relays.h"
#include "observe/connections/senders.h"
#include "observe/sandboxes/name_service.h"
#include "observe/sightings/pieces.h"
#include "protocols/tls.h"

#define HEAD_PATIENCE SECOND
/* How far into a body to look for the URLs that a gateway is asked to fetch. */
#define BODY_START 4096
#define URLS_MAX 16
#define PATH_SHOWN 512
#define QUIC_FIRST_PACKET 1200

static void replace(char **field, const char *text)
{
    free(*field);
    *field = xstrdup(text);
}

static void set_host(const struct actor *actor, char **field, uint16_t *port, const char *text)
{
    free(*field);
    *field = text ? host_split(safe_host(actor, text, strlen(text)), port) : NULL;
}

/* The hosts file names the target of a tunnel, as it does the peer of a direct connection. */
static void name_target(const struct pending_send *pending)
{
    struct address address;
    if (pending->connection->target && address_parse(&address, pending->connection->target))
        sandbox_name_address(pending->actor, &address);
}

/* Notes where a request says that it is going. */
static void follow_route(const struct pending_send *pending, const struct http_request *request,
                         const char *method)
{
    struct connection *connection = pending->connection;
    uint16_t port;
    set_host(pending->actor, &connection->host, &port, request->host);
    /* Inside a tunnel, the host that CONNECT named stays the real one. */
    connection->tunnel |= text_equal(connection->method, "CONNECT");
    if (!connection->tunnel || text_equal(method, "CONNECT"))
        set_host(pending->actor, &connection->target, &connection->target_port, request->proxy_for);
    /*
     * Once a connection has called a container engine's API, all that follows is for the engine
     * too, such as a build's gRPC or a container's input.
     */
    connection->container_api =
        !connection->tunnel &&
        (request->container_api || (connection->container_api && !request->proxy_for));
    if (connection->is_to_local_engine && request->container_api)
        connection->is_followed =
            followed_on_request(pending->connections->followed, pending->actor,
                                connection->socket_path, method, request->path);
    name_target(pending);
}

static void on_request(const struct http_request *request, void *context)
{
    struct pending_send *pending = context;
    struct connection *connection = pending->connection;
    const struct observer_shared *shared = pending->actor->shared;
    if (pending_send_has_findings(pending))
        pending_send_report(pending);
    pending->has_head = true;
    pending->has_key = request->has_key;
    connection->opacity = (struct opacity){0};
    replace(&connection->signed_by, safe_public(shared, request->signed_by));
    /* HTTP/2 opens a WebSocket with a CONNECT that names no host, where HTTP/1 has a GET. */
    bool is_upgrade = text_equal(request->method, "CONNECT") && !request->proxy_for;
    const char *method = is_upgrade ? "GET" : request->method;
    if (pending_send_inputs(pending) && !text_equal(method, "CONNECT"))
        inputs_add_request(pending_send_inputs(pending));
    connection->body_seen = 0;

    if (!connection->is_tapped)
        follow_route(pending, request, method);
    struct head_cache *cache = connection->head_cache;
    replace(&connection->method, head_cache_redact(cache, pending->actor, TEXT_NAME, method));

    const char *path = head_cache_redact(cache, pending->actor, TEXT_FREE, request->path);
    size_t len = strnlen(path, PATH_SHOWN);
    while ((path[len] & 0xc0) == 0x80)
        len--;
    free(connection->path);
    connection->path = xmemdup(path, len);
}

static void find_urls(struct pending_send *pending, const char *text, size_t len)
{
    _cleanup_(strings_free) struct strings hosts = {0};
    http_find_urls(text, len, &hosts);
    array_each(host, &hosts) {
        head_cache_spoil_line(pending->connection->head_cache);
        if (pending->urls.count < URLS_MAX)
            strings_add_once(&pending->urls, safe_host(pending->actor, *host, strlen(*host)));
    }
}

static void on_part(const struct http_part *part, void *context)
{
    struct pending_send *pending = context;
    size_t *seen = &pending->connection->body_seen;
    if (part->place == PLACE_QUERY)
        find_urls(pending, part->data, part->len);
    if (part->place == PLACE_BODY && *seen < BODY_START) {
        find_urls(pending, part->data, MIN(part->len, BODY_START));
        *seen += part->len;
    }

    if (pending->connection->is_to_local_engine && !pending->connection->is_followed)
        followed_on_part(pending->actor, part->data, part->len);

    bool bulk = part->place == PLACE_BODY || part->place == PLACE_RAW;
    size_t before = pending->search.found.count;
    sightings_learn_shapes(&pending->search, part);
    sightings_find(&pending->search, part, bulk ? MATCH_BULK : MATCH_THOROUGH);
    if (part->place == PLACE_URL && pending->search.found.count == before &&
        memchr(part->data, '.', part->len))
        sightings_find(&pending->search, part, MATCH_NAME);
    if (!pending->connection->is_hop)
        sent_pieces_search(pending->connections->pieces, &pending->search, part);
}

static void on_decoded(const struct http_part *part, void *context)
{
    struct pending_send *pending = context;
    sightings_find_unlearned(&pending->search, part);
}

static void on_blob(const struct blob *blob, _unused_ enum place place, void *context)
{
    pending_send_add_blob(context, blob);
}

static void on_unread(const char *cause, void *context)
{
    struct pending_send *pending = context;
    if (!pending->connection->partly_copied || pending->connection->tls != TLS_NONE)
        pending_send_add_unread(pending, cause);
}

static bool begin_line(const struct http_line *line, void *context)
{
    struct pending_send *pending = context;
    return head_cache_begin_line(pending->connection->head_cache, &pending->search, line);
}

static void end_line(void *context)
{
    struct pending_send *pending = context;
    head_cache_end_line(pending->connection->head_cache, &pending->search);
}

static bool may_be_container_engine(const struct pending_send *pending)
{
    const struct channel *channel = &pending->connection->channel;
    uint16_t port = pending->actor->sandbox->setup.container_engine_port;
    return channel->kind == CHANNEL_UNIX || (port && channel->peer.port == port);
}

static struct http_handler handler_for(struct pending_send *pending)
{
    return (struct http_handler){.request = on_request,
                                 .part = on_part,
                                 .decoded = on_decoded,
                                 .blob = on_blob,
                                 .unread = on_unread,
                                 .begin_line = pending->connection->head_cache ? begin_line : NULL,
                                 .end_line = end_line,
                                 .budget = pending_send_budget(pending),
                                 .rules = pending->actor->shared->rules,
                                 .context = pending,
                                 .may_be_container_engine = may_be_container_engine(pending),
                                 .heads_are_bounded = pending->connection->is_transcript};
}

static void on_hello(struct pending_send *pending, const struct http_part *bytes)
{
    struct connection *connection = pending->connection;
    _cleanup_free_ char *name =
        tls_server_name(bytes->data + bytes->context, bytes->len - bytes->context);
    if (name)
        sightings_find(&pending->search, &(struct http_part){.data = name, .len = strlen(name)},
                       MATCH_NAME);
    relays_follow_hello(pending, bytes->data + bytes->context, bytes->len - bytes->context);
    replace(&connection->sni, name ? safe_host(pending->actor, name, strlen(name)) : NULL);
    if (!connection->is_tapped)
        replace(&connection->host, NULL);
    connection->tunnel |= text_equal(connection->method, "CONNECT");
    replace(&connection->method, NULL);
    replace(&connection->path, NULL);
    connection->tls = TLS_HELLO;
    connection->needs_report = true;

    struct sending_process *sender = senders_add(pending->connections->senders, pending->actor->id);
    if (sender)
        sender->last_hello = connection->channel;
}

bool stream_is_waiting(const struct connection *connection)
{
    const struct unfinished_key *key = &connection->unfinished_key;
    return (key->text.len && !key->is_overdue) ||
           (connection->wire.http && http_stream_is_waiting(connection->wire.http)) ||
           (connection->plain.http && http_stream_is_waiting(connection->plain.http));
}

static void follow_http(struct pending_send *pending, struct parsed_stream *stream,
                        const struct http_part *bytes, uint32_t frame_at)
{
    size_t unused = bytes->context - MIN(bytes->context, stream->fed);
    struct http_input input = {bytes->data + unused, bytes->len - unused, bytes->context - unused,
                               stream->fed, frame_at};
    struct http_handler handler = handler_for(pending);
    stream->http = stream->http ?: http_stream_new();
    stream->fed += bytes->len - bytes->context;
    http_stream_feed(stream->http, &input, &handler);
}

static void set_deadline(const struct pending_send *pending)
{
    struct connection *connection = pending->connection;
    if (!stream_is_waiting(connection)) {
        connection->flush_due = 0;
    } else if (!connection->flush_due) {
        connection->flush_due = pending->actor->shared->clock.boottime + HEAD_PATIENCE;
        connection_wait(pending->connections, pending->actor, connection);
    }
}

static bool is_client(const struct connection *connection, const struct parsed_stream *stream)
{
    return connection->exit == EXIT_NETWORK &&
           (stream == &connection->plain || connection->channel.kind == CHANNEL_TCP);
}

/* Most protocols on a Unix socket are not HTTP, so it has to begin as that. */
static bool speaks_http_over_unix(const struct connection *connection,
                                  const struct http_part *bytes)
{
    if (connection->channel.kind != CHANNEL_UNIX || connection->exit != EXIT_NETWORK ||
        connection->is_hop)
        return false;
    return connection->wire.http ||
           (!connection->raw_readers.count &&
            http_starts_request(bytes->data + bytes->context, bytes->len - bytes->context));
}

static void follow(struct pending_send *pending, struct parsed_stream *stream,
                   const struct http_part *bytes, uint32_t frame_at)
{
    struct connection *connection = pending->connection;
    bool on_wire = stream == &connection->wire;
    if (on_wire && is_client(connection, stream) &&
        tls_is_client_hello(bytes->data + bytes->context, bytes->len - bytes->context)) {
        on_hello(pending, bytes);
        sightings_find(&pending->search, bytes, MATCH_BULK);
    } else if (on_wire && connection->tls != TLS_NONE) {
        sightings_find(&pending->search, bytes, MATCH_BULK);
    } else if (is_client(connection, stream) || speaks_http_over_unix(connection, bytes)) {
        follow_http(pending, stream, bytes, frame_at);
    } else {
        pending_send_read_raw(pending, bytes);
    }
    set_deadline(pending);
}

/*
 * For a retry whose first attempt is too old to compare with. Its bytes may differ from those, so
 * they are searched for secrets that the connection has not shown yet.
 */
static void search_again(struct pending_send *pending, struct http_part bytes, size_t len)
{
    bytes.place = pending->connection->method ? PLACE_BODY : PLACE_RAW;
    bytes.len = bytes.context + len;
    pending->search.ignored = &pending->connection->sighted;
    sightings_find(&pending->search, &bytes, MATCH_BULK);
    pending->search.ignored = NULL;
}

/* Turns the bytes that were offered before into context. Returns how many those are. */
static size_t skip_retried(struct pending_send *pending, struct parsed_stream *stream,
                           const struct event *event, struct http_part *bytes)
{
    struct write_attempt attempt = {event->write.offset, bytes->data + bytes->context,
                                    bytes->len - bytes->context, event->write.length};
    struct retry_overlap overlap =
        retries_compare(pending->connections->retries, &stream->position, &attempt);
    if (overlap.unchecked)
        search_again(pending, *bytes, overlap.unchecked);
    /* The parser has had bytes that never left. A gap of any length makes it start afresh. */
    stream->fed += overlap.broken ? UINT32_MAX : overlap.missing;
    bytes->context += overlap.repeated + overlap.unchecked;
    return overlap.repeated + overlap.unchecked;
}

/* QUIC is encrypted from its first packet, which has a long header and is padded (RFC 9000). */
static bool starts_quic(const struct http_part *bytes)
{
    const uint8_t long_header = 0xc0, *packet = (const uint8_t *)bytes->data + bytes->context;
    return bytes->len - bytes->context >= QUIC_FIRST_PACKET &&
           (packet[0] & long_header) == long_header && !memcmp(packet + 1, "\0\0\0\1", 4);
}

static void follow_datagram(struct pending_send *pending, const struct http_part *bytes)
{
    struct connection *connection = pending->connection;
    if (connection->tls == TLS_NONE && starts_quic(bytes))
        connection_set_unread(pending->connections, pending->actor, connection);
    follow(pending, &connection->wire, bytes, NO_FRAME);
}

void stream_feed(struct pending_send *pending, const struct event *event)
{
    struct connection *connection = pending->connection;
    struct parsed_stream *stream =
        event->flags & EVENT_PLAINTEXT ? &connection->plain : &connection->wire;
    struct http_part bytes = part_of_write(event);
    if (event->flags & EVENT_UNCOPIED && event->write.source.inode)
        relays_follow_splice(pending, event->write.source.inode);
    if (event->flags & EVENT_UNCOPIED && !connection->is_relayed)
        pending_send_add_unread(pending, "bytes_lost");
    if (bytes.len == bytes.context)
        return;
    if (connection->channel.kind == CHANNEL_UDP || connection->channel.kind == CHANNEL_RAW) {
        follow_datagram(pending, &bytes);
        return;
    }

    size_t old = skip_retried(pending, stream, event, &bytes);
    uint32_t frame_at = event->write.frame_at;
    if (bytes.len > bytes.context)
        follow(pending, stream, &bytes,
               frame_at != NO_FRAME && frame_at >= old ? frame_at - old : NO_FRAME);
}

void stream_append(struct pending_send *pending, const struct http_part *bytes)
{
    struct connection *connection = pending->connection;
    bool is_plaintext = connection->is_tapped && connection->tls == TLS_READ;
    connection->wire.position = (struct stream_position){0};
    follow(pending, is_plaintext ? &connection->plain : &connection->wire, bytes, NO_FRAME);
}

static void finish(struct pending_send *pending,
                   void (*hand_over)(struct http_stream *, const struct http_handler *))
{
    struct connection *connection = pending->connection;
    struct http_stream *streams[] = {connection->wire.http, connection->plain.http};
    for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
        if (!streams[i])
            continue;
        struct http_handler handler = handler_for(pending);
        hand_over(streams[i], &handler);
    }
    connection->unfinished_key.is_overdue = true;
    connection->flush_due = 0;
    pending_send_report(pending);
}

void stream_flush(struct pending_send *pending)
{
    finish(pending, http_stream_flush);
}

void stream_end(struct pending_send *pending)
{
    pending_send_end_raw(pending);
    finish(pending, http_stream_end);
}
