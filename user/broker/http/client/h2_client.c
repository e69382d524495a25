/* Serves a client that speaks HTTP/2. */
#include "broker/http/client/client.h"
#include "broker/http/wire/h2.h"

struct h2_client {
    struct h2_connection connection;
    struct route route;
    bool is_to_proxy;
};

static const struct refusal not_a_proxy = {
    400, "bad_request", "In place of your proxy, the broker speaks only HTTP/1.1.", 0};

static struct h2_client *client_of(struct h2_connection *connection)
{
    return container_of(connection, struct h2_client, connection);
}

static void invite_body(struct h2_stream *stream)
{
    const nghttp2_nv status = {(uint8_t *)":status", (uint8_t *)"100", strlen(":status"),
                               strlen("100"), NGHTTP2_NV_FLAG_NONE};
    nghttp2_submit_headers(stream->connection->session, NGHTTP2_FLAG_NONE, stream->id, NULL,
                           &status, 1, NULL);
}

static void on_head(struct h2_stream *stream)
{
    struct h2_client *client = client_of(stream->connection);
    struct broker_session *session = client->connection.transport->all->session;
    struct head_reader *reader = &stream->reader;
    struct chain_end *end = client_exchange_new(session, &client->route, reader);
    end->speaks_http2 = true;
    h2_stream_attach(stream, end);
    client_exchange_start(end, client->is_to_proxy ? &not_a_proxy : reader->fault);
    if (stream->carrier.end && reader->expects_continue && !reader->ends_with_head)
        invite_body(stream);
}

static void on_lose(_unused_ struct h2_connection *connection, struct chain_end *end,
                    enum h2_loss loss)
{
    struct exchange *exchange = end->filter.exchange;
    if (loss == H2_DISCONNECTED)
        chain_end_lose_client(end);
    else if (loss == H2_MALFORMED)
        exchange_refusef(exchange, 400, "bad_request", "The request is not valid HTTP/2.");
    else
        exchange_close(exchange);
}

static void on_free(struct h2_connection *connection)
{
    struct h2_client *client = client_of(connection);
    free(client->route.host);
    free(client);
}

void client_serve_http2(struct peer_transport *transport, const struct route *route)
{
    static const struct h2_role role = {
        .is_server = true, .head = on_head, .lose = on_lose, .free = on_free};

    struct h2_client *client = xalloc(sizeof(*client));
    client->route = route_copy(route);
    client->is_to_proxy = route_is_to_proxy(transport->all->session, route);
    h2_connection_start(&client->connection, &role, transport);
}
