/* An HTTP/2 connection to a destination. All of a sandbox's clients share it. */
#include "broker/http/upstream/pool.h"
#include "broker/http/upstream/upstream.h"
#include "broker/http/wire/h2.h"

struct h2_link {
    struct upstream_link link;
    struct h2_connection connection;
    bool has_answered;
};

static struct h2_link *link_of(struct h2_connection *connection)
{
    return container_of(connection, struct h2_link, connection);
}

static void on_head(struct h2_stream *stream)
{
    struct chain_end *end = stream->carrier.end;
    link_of(stream->connection)->has_answered = true;
    if (end && stream->reader.fault)
        upstream_fail(end, UPSTREAM_MALFORMED);
    else if (end)
        upstream_receive_head(end, &stream->reader);
}

static void on_lose(struct h2_connection *connection, struct chain_end *end, enum h2_loss loss)
{
    static const enum upstream_failure failures[] = {
        [H2_REFUSED] = UPSTREAM_UNTOUCHED,
        [H2_RESET] = UPSTREAM_BROKEN,
        [H2_MALFORMED] = UPSTREAM_MALFORMED,
        [H2_DISCONNECTED] = UPSTREAM_BROKEN,
    };

    if (loss == H2_REFUSED && connection->retires) {
        upstream_fail(end, UPSTREAM_RETIRED);
        return;
    }
    bool is_stale = loss == H2_DISCONNECTED && link_of(connection)->has_answered;
    upstream_fail(end, is_stale ? UPSTREAM_STALE : failures[loss]);
}

static bool has_room(struct upstream_link *pooled)
{
    const struct h2_connection *connection =
        &container_of(pooled, struct h2_link, link)->connection;
    uint32_t limit = nghttp2_session_get_remote_settings(connection->session,
                                                         NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    return !connection->is_broken && connection->stream_count < MIN(limit, H2_STREAMS_MAX) &&
           nghttp2_session_check_request_allowed(connection->session);
}

static void on_settle(struct h2_connection *connection)
{
    struct upstream_link *link = &link_of(connection)->link;
    if (has_room(link))
        pool_offer(link);
}

static void on_free(struct h2_connection *connection)
{
    struct h2_link *link = link_of(connection);
    pool_remove(&link->link);
    free(link);
}

static void attach(struct upstream_link *pooled, struct chain_end *end)
{
    h2_stream_attach(h2_stream_new(&container_of(pooled, struct h2_link, link)->connection), end);
}

struct upstream_link *h2_link_new(struct peer_transport *transport)
{
    static const struct upstream_link_type type = {has_room, attach};
    static const struct h2_role role = {
        .head = on_head, .lose = on_lose, .settle = on_settle, .free = on_free};

    struct h2_link *link = xalloc(sizeof(*link));
    link->link.type = &type;
    h2_connection_start(&link->connection, &role, transport);
    return &link->link;
}
