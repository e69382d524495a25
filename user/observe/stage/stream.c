/* What a connection's bytes say: where they are meant to go, and where in a request a value is. */
#include "base/clock.h"
#include "base/text.h"
#include "observe/stage/connection.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"
#include "protocols/tls.h"

#define HEAD_PATIENCE SECOND
/* How far into a body to look for the URLs that a gateway is asked to fetch. */
#define BODY_START 4096
#define URLS_MAX 16
#define PATH_SHOWN 512
#define QUIC_FIRST_PACKET 1200

struct http_part event_bytes(const struct event *event)
{
    size_t context = MIN(event->write.context, event->data_size);
    size_t unused = context - MIN(context, event->write.offset);
    return (struct http_part){.place = PLACE_RAW,
                              .data = event_data(event) + unused,
                              .len = event->data_size - unused,
                              .context = context - unused};
}

static void replace(char **field, const char *text)
{
    free(*field);
    *field = xstrdup(text);
}

static void set_host(struct observer *observer, char **field, uint16_t *port, const char *text)
{
    free(*field);
    *field = text ? host_split(safe_host(observer, text, strlen(text)), port) : NULL;
}

/* A tunnel to an address goes by that address's names, as a connection to it does. */
static void name_target(const struct draft *draft)
{
    struct address address;
    if (draft->connection->target && address_parse(&address, draft->connection->target))
        sandbox_name_address(draft->actor, &address);
}

static void on_request(const struct http_request *request, void *context)
{
    struct draft *draft = context;
    struct connection *connection = draft->connection;
    struct observer *observer = draft->actor->observer;
    if (draft_has_news(draft))
        draft_send(draft);
    draft->has_head = true;
    draft->has_key = request->has_key;
    connection->opacity = (struct opacity){0};
    replace(&connection->signed_by, safe_public(observer, request->signed_by));
    /* HTTP/2 opens a WebSocket with a CONNECT that names no host, where HTTP/1 has a GET. */
    bool is_upgrade = text_equal(request->method, "CONNECT") && !request->proxy_for;
    const char *method = is_upgrade ? "GET" : request->method;
    if (draft_inputs(draft) && !text_equal(method, "CONNECT"))
        inputs_add_request(draft_inputs(draft));
    connection->body_seen = 0;

    uint16_t port;
    set_host(observer, &connection->host, &port, request->host);
    /* Inside a tunnel, the host that CONNECT named stays the real one. */
    connection->tunnel |= text_equal(connection->method, "CONNECT");
    if (!connection->tunnel || text_equal(method, "CONNECT"))
        set_host(observer, &connection->target, &connection->target_port, request->proxy_for);
    /* What follows on an engine's connection is for the engine: a build's gRPC, a container's
     * input. */
    connection->container_api =
        !connection->tunnel &&
        (request->container_api || (connection->container_api && !request->proxy_for));
    name_target(draft);
    replace(&connection->method, safe_name(observer, method));

    const char *path = safe_text(observer, request->path);
    size_t len = strnlen(path, PATH_SHOWN);
    while ((path[len] & 0xc0) == 0x80)
        len--;
    free(connection->path);
    connection->path = xmemdup(path, len);
}

static void find_urls(struct draft *draft, const char *text, size_t len)
{
    _cleanup_(strings_free) struct strings hosts = {0};
    http_find_urls(text, len, &hosts);
    array_each(host, &hosts) {
        if (draft->urls.count < URLS_MAX)
            strings_add_once(&draft->urls, safe_host(draft->actor->observer, *host, strlen(*host)));
    }
}

static void on_part(const struct http_part *part, void *context)
{
    struct draft *draft = context;
    size_t *seen = &draft->connection->body_seen;
    if (part->place == PLACE_QUERY)
        find_urls(draft, part->data, part->len);
    if (part->place == PLACE_BODY && *seen < BODY_START) {
        find_urls(draft, part->data, MIN(part->len, BODY_START));
        *seen += part->len;
    }

    bool bulk = part->place == PLACE_BODY || part->place == PLACE_RAW;
    size_t before = draft->sightings.count;
    draft_learn_shapes(draft, part);
    draft_search(draft, part, bulk ? MATCH_BULK : MATCH_THOROUGH);
    if (part->place == PLACE_URL && draft->sightings.count == before &&
        memchr(part->data, '.', part->len))
        draft_search(draft, part, MATCH_NAME);
    if (!draft->connection->is_hop)
        draft_search_pieces(draft, part);
}

static void on_decoded(const struct http_part *part, void *context)
{
    draft_search_unlearned(context, part);
}

static void on_blob(const struct blob *blob, _unused_ enum place place, void *context)
{
    draft_add_blob(context, blob);
}

static void on_unread(const char *cause, void *context)
{
    struct draft *draft = context;
    if (!draft->connection->partly_copied || draft->connection->tls != TLS_NONE)
        draft_add_unread(draft, cause);
}

static bool may_be_container_engine(const struct draft *draft)
{
    const struct channel *channel = &draft->connection->channel;
    uint16_t port = draft->actor->sandbox->container_engine_port;
    return channel->kind == CHANNEL_UNIX || (port && channel->peer.port == port);
}

static struct http_handler handler_for(struct draft *draft)
{
    return (struct http_handler){.request = on_request,
                                 .part = on_part,
                                 .decoded = on_decoded,
                                 .blob = on_blob,
                                 .unread = on_unread,
                                 .budget = draft_budget(draft),
                                 .rules = draft->actor->observer->rules,
                                 .context = draft,
                                 .may_be_container_engine = may_be_container_engine(draft)};
}

static void on_hello(struct draft *draft, const struct http_part *bytes)
{
    struct connection *connection = draft->connection;
    struct observer *observer = draft->actor->observer;
    _cleanup_free_ char *name =
        tls_server_name(bytes->data + bytes->context, bytes->len - bytes->context);
    if (name)
        draft_search(draft, &(struct http_part){.data = name, .len = strlen(name)}, MATCH_NAME);
    relay_follow_hello(draft, bytes->data + bytes->context, bytes->len - bytes->context);
    replace(&connection->sni, name ? safe_host(observer, name, strlen(name)) : NULL);
    replace(&connection->host, NULL);
    connection->tunnel |= text_equal(connection->method, "CONNECT");
    replace(&connection->method, NULL);
    replace(&connection->path, NULL);
    connection->tls = TLS_HELLO;
    connection->unreported = true;

    struct process *process = table_peek(observer->processes, KEY(draft->actor->id.pid));
    if (process)
        process->last_hello = connection->channel;
}

bool stream_is_waiting(const struct connection *connection)
{
    const struct unfinished_key *key = &connection->unfinished_key;
    return (key->text.len && !key->is_overdue) ||
           (connection->wire.http && http_stream_is_waiting(connection->wire.http)) ||
           (connection->plain.http && http_stream_is_waiting(connection->plain.http));
}

static void follow_http(struct draft *draft, struct parsed_stream *stream,
                        const struct http_part *bytes, uint32_t frame_at)
{
    size_t unused = bytes->context - MIN(bytes->context, stream->fed);
    struct http_input input = {bytes->data + unused, bytes->len - unused, bytes->context - unused,
                               stream->fed, frame_at};
    struct http_handler handler = handler_for(draft);
    stream->http = stream->http ?: http_stream_new();
    stream->fed += bytes->len - bytes->context;
    http_stream_feed(stream->http, &input, &handler);
}

static void set_deadline(const struct draft *draft)
{
    struct connection *connection = draft->connection;
    if (!stream_is_waiting(connection)) {
        connection->flush_due = 0;
    } else if (!connection->flush_due) {
        connection->flush_due = draft->actor->observer->boottime + HEAD_PATIENCE;
        connection_wait(draft->actor, connection);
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

static void follow(struct draft *draft, struct parsed_stream *stream, const struct http_part *bytes,
                   uint32_t frame_at)
{
    struct connection *connection = draft->connection;
    bool on_wire = stream == &connection->wire;
    if (on_wire && is_client(connection, stream) &&
        tls_is_client_hello(bytes->data + bytes->context, bytes->len - bytes->context)) {
        on_hello(draft, bytes);
        draft_search(draft, bytes, MATCH_BULK);
    } else if (on_wire && connection->tls != TLS_NONE) {
        draft_search(draft, bytes, MATCH_BULK);
    } else if (is_client(connection, stream) || speaks_http_over_unix(connection, bytes)) {
        follow_http(draft, stream, bytes, frame_at);
    } else {
        draft_read_raw(draft, bytes);
    }
    set_deadline(draft);
}

/* A write that failed need not be tried again with the same bytes. */
static void search_again(struct draft *draft, struct http_part bytes, size_t len)
{
    bytes.place = draft->connection->method ? PLACE_BODY : PLACE_RAW;
    bytes.len = bytes.context + len;
    draft->is_repeat = true;
    draft_search(draft, &bytes, MATCH_BULK);
    draft->is_repeat = false;
}

/* Turns the bytes that were offered before into context. Returns how many those are. */
static size_t skip_retried(struct draft *draft, struct parsed_stream *stream,
                           const struct event *event, struct http_part *bytes)
{
    struct offer offer = {event->write.offset, bytes->data + bytes->context,
                          bytes->len - bytes->context, event->write.length};
    struct offer_verdict verdict =
        retries_judge(draft->actor->observer->retries, &stream->position, &offer);
    if (verdict.unchecked)
        search_again(draft, *bytes, verdict.unchecked);
    /* The parser has had bytes that never left. A gap of any length makes it start afresh. */
    stream->fed += verdict.broken ? UINT32_MAX : verdict.missing;
    bytes->context += verdict.repeated + verdict.unchecked;
    return verdict.repeated + verdict.unchecked;
}

/* Its packets are encrypted from the first, which has a long header and is padded (RFC 9000). */
static bool starts_quic(const struct http_part *bytes)
{
    const uint8_t long_header = 0xc0, *packet = (const uint8_t *)bytes->data + bytes->context;
    return bytes->len - bytes->context >= QUIC_FIRST_PACKET &&
           (packet[0] & long_header) == long_header && !memcmp(packet + 1, "\0\0\0\1", 4);
}

static void follow_datagram(struct draft *draft, const struct http_part *bytes)
{
    struct connection *connection = draft->connection;
    if (connection->tls == TLS_NONE && starts_quic(bytes))
        connection_set_unread(draft->actor, connection);
    follow(draft, &connection->wire, bytes, NO_FRAME);
}

void stream_feed(struct draft *draft, const struct event *event)
{
    struct connection *connection = draft->connection;
    struct parsed_stream *stream =
        event->flags & EVENT_PLAINTEXT ? &connection->plain : &connection->wire;
    struct http_part bytes = event_bytes(event);
    if (event->flags & EVENT_UNCOPIED && event->write.source.inode)
        relay_follow_splice(draft, event->write.source.inode);
    if (event->flags & EVENT_UNCOPIED && !connection->is_relayed)
        draft_add_unread(draft, "bytes_lost");
    if (bytes.len == bytes.context)
        return;
    if (connection->channel.kind == CHANNEL_UDP || connection->channel.kind == CHANNEL_RAW) {
        follow_datagram(draft, &bytes);
        return;
    }

    size_t old = skip_retried(draft, stream, event, &bytes);
    uint32_t frame_at = event->write.frame_at;
    if (bytes.len > bytes.context)
        follow(draft, stream, &bytes,
               frame_at != NO_FRAME && frame_at >= old ? frame_at - old : NO_FRAME);
}

void stream_append(struct draft *draft, const struct http_part *bytes)
{
    draft->connection->wire.position = (struct stream_position){0};
    follow(draft, &draft->connection->wire, bytes, NO_FRAME);
}

static void finish(struct draft *draft,
                   void (*hand_over)(struct http_stream *, const struct http_handler *))
{
    struct connection *connection = draft->connection;
    struct http_stream *streams[] = {connection->wire.http, connection->plain.http};
    for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
        if (!streams[i])
            continue;
        struct http_handler handler = handler_for(draft);
        hand_over(streams[i], &handler);
    }
    connection->unfinished_key.is_overdue = true;
    connection->flush_due = 0;
    draft_send(draft);
}

void stream_flush(struct draft *draft)
{
    finish(draft, http_stream_flush);
}

void stream_end(struct draft *draft)
{
    draft_end_raw(draft);
    finish(draft, http_stream_end);
}
