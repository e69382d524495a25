/* Serves a client that speaks HTTP/1, one request at a time. It also stands in for a proxy. */
#include <errno.h>

#include "base/host.h"
#include "base/text.h"
#include "broker/exchange/refusal.h"
#include "broker/http/client/admission.h"
#include "broker/http/client/client.h"
#include "broker/http/http.h"
#include "broker/http/wire/h1_parser.h"
#include "broker/http/wire/h1_writer.h"
#include "broker/http/wire/tunnel.h"
#include "broker/net/gateway.h"
#include "broker/net/policy.h"
#include "broker/tap/tap.h"

struct h1_client {
    struct carrier carrier;
    struct peer_transport *transport;
    struct route route;
    bool is_to_proxy;
    struct h1_parser parser;
    bool keeps_alive; /* after the response in progress */
    bool sends_chunks;
    bool is_closing;
    enum transport_ending ending;
    bool is_connected; /* a CONNECT was accepted, and the route is to its host */

    /* The latest request to the proxy. */
    struct route asked;
    const struct refusal *fault;
    struct lease_check check;
};

static const struct refusal slow_head = {408, "timeout",
                                         "The request's headers took too long to arrive.", 0};
static const struct refusal no_destination = {
    400, "bad_request", "A request to a proxy needs an absolute URL, or CONNECT to a port.", 0};
static const struct refusal not_allowed = {
    403, "not_allowed", "The sandbox may not reach this host. --allow lets it.", 0};
static const struct refusal crowded_out = {503, "busy",
                                           "Too many connections have yet to show a lease.", 1};
static const struct refusal other_scheme = {
    421, "host_mismatch", "The request's URL has another scheme than its connection.", 0};

static struct h1_client *client_of(struct carrier *carrier)
{
    return container_of(carrier, struct h1_client, carrier);
}

static struct broker_session *session_of(const struct h1_client *client)
{
    return client->transport->all->session;
}

static void client_free(struct h1_client *client)
{
    if (client->transport && client->check.pending)
        session_of(client)->leases->cancel(&client->check);
    transport_close(&client->transport, client->ending);
    free(client->asked.host);
    h1_parser_free(&client->parser);
    free(client->route.host);
    free(client);
}

static void close_soon(struct h1_client *client, enum transport_ending ending)
{
    client->is_closing = true;
    client->ending = ending;
}

static void start_exchange(struct h1_client *client, const struct route *route,
                           const struct refusal *fault)
{
    struct h1_parser *parser = &client->parser;
    struct head_reader *reader = &parser->reader;
    reader->ends_with_head = parser->stage == H1_COMPLETE;
    struct chain_end *end = client_exchange_new(session_of(client), route, reader);
    struct exchange *exchange = end->filter.exchange;
    if (!fault && parser->upgrades && reader->names_websocket && reader->ends_with_head &&
        !parser->is_old && !strcmp(exchange->request.method, "GET")) {
        exchange->kind = EXCHANGE_WEBSOCKET;
        /* Compressed messages could not be searched one at a time. */
        fields_remove(&exchange->request.headers, "sec-websocket-extensions");
    }
    client->keeps_alive = parser->keeps_alive && !reader->fault;
    client->transport->deadline = client->transport->idle_limit = 0;
    chain_end_attach(end, &client->carrier);
    client_exchange_start(end, fault);
    /* The filters may want the body before they judge the head, so the destination is not asked. */
    if (client->carrier.end && reader->expects_continue && !reader->ends_with_head &&
        !parser->is_old)
        byte_queue_add_text(&client->transport->output, "HTTP/1.1 100 Continue\r\n\r\n");
}

/* Nothing that follows a fault can be read. */
static void refuse_input(struct h1_client *client, const struct refusal *fault)
{
    head_reader_fail(&client->parser.reader, fault);
    client->keeps_alive = false;
    if (client->carrier.end)
        exchange_refuse(client->carrier.end->filter.exchange, fault);
    else
        start_exchange(client, &client->route, fault);
}

/* An exchange has a lease and an allowed host, so this is reported as a connection. */
static void deny(struct h1_client *client, const struct refusal *refusal)
{
    struct broker_session *session = session_of(client);
    struct refusal recorded = *refusal;
    recorded.sentence = client->check.detail ?: refusal->sentence;
    if (session->leases)
        tap_deny_tunnel(session->tap, &client->asked, &recorded);
    else
        tap_deny_connection(session->tap, &client->asked, refusal->cause);
    const struct exchange denied = {
        .session = session, .route = client->asked, .request = client->parser.reader.message};
    _cleanup_(message_free) struct http_message response = {0};
    refusal_write_response(&denied, refusal, &response);
    /* git logs in only when it is asked to. With curl 8.14 it hangs if it must reconnect to TLS. */
    const struct h1_parser *parser = &client->parser;
    bool awaits_login = refusal->status == 407 && !parser->reader.proxy_login &&
                        parser->keeps_alive && !parser->is_old && parser->stage == H1_COMPLETE;
    const struct h1_framing framing = {.length = (int64_t)response.body.len,
                                       .connection = awaits_login ? NULL : "close"};
    h1_write_response(&client->transport->output, &response, &framing);
    if (response_has_body(&denied.request, response.status))
        byte_queue_add(&client->transport->output, slice_of_buffer(&response.body));
    if (!awaits_login)
        close_soon(client, ENDING_CLEAN);
}

static void accept_connect(struct h1_client *client, const struct route *route)
{
    byte_queue_add_text(&client->transport->output, "HTTP/1.1 200 Connection established\r\n\r\n");
    free(client->route.host);
    client->route = route_copy(route);
    client->is_connected = true;
}

static bool asks_for_tunnel(const struct h1_client *client)
{
    return !strcmp(client->parser.reader.message.method, "CONNECT");
}

/* The host is empty if the request has a fault. */
static void read_destination(struct h1_client *client)
{
    struct http_message *request = &client->parser.reader.message;
    struct route *route = &client->asked;
    free(route->host);
    *route = client->route;
    client->fault = NULL;
    bool connects = asks_for_tunnel(client);
    bool names_host = connects ? client->parser.stage == H1_COMPLETE
                               : admission_split_url(request, &route->tls, &client->fault);
    route->host =
        admission_split_authority(connects ? request->target : request->authority, &route->port);
    if (!connects && !route->port)
        route->port = route->tls ? 443 : 80;

    if (!names_host || !route->host || !route->port || route_is_to_proxy(session_of(client), route))
        client->fault = client->fault ?: &no_destination;
    if (client->fault)
        message_text_replace(&route->host, slice_of(""));
}

/* Under a lease, a plain request to any host becomes an exchange, so that rules see its path. */
static void follow_destination(struct h1_client *client)
{
    struct broker_session *session = session_of(client);
    const struct route *route = &client->asked;
    bool connects = asks_for_tunnel(client);
    if (client->fault)
        refuse_input(client, client->fault);
    else if (!session->leases && !gateway_allows(session->gateway, route->host, route->port))
        deny(client, &not_allowed);
    else if (session->leases && connects && !policy_allows_host(session, route->host, route->port))
        deny(client, &not_leased);
    else if (connects)
        accept_connect(client, route);
    else
        start_exchange(client, route, NULL);
}

static size_t receive(struct peer_transport *transport, struct slice bytes);

static void on_lease_checked(struct lease_check *check, struct broker_session *session,
                             const struct refusal *refusal)
{
    struct h1_client *client = container_of(check, struct h1_client, check);
    bool has_waited = take_ptr(check->pending);
    if (refusal) {
        deny(client, refusal);
    } else {
        client->route.lease = client->asked.lease;
        transport_move(client->transport, session->transports);
        follow_destination(client);
    }
    if (!has_waited)
        return;
    receive(client->transport, slice_of("")); /* the parser may owe the end of the request */
    transport_wake(client->transport);
}

/* Requests on one connection may name different leases, as when another proxy forwards them. */
static void serve_as_proxy(struct h1_client *client)
{
    struct broker_session *root = session_root(session_of(client));
    client->route.lease = 0;
    read_destination(client);
    if (!root->leases) {
        follow_destination(client);
        return;
    }
    transport_move(client->transport, root->transports);
    client->check = (struct lease_check){client->parser.reader.proxy_login, &client->asked,
                                         .decided = on_lease_checked};
    root->leases->begin(root->leases, &client->check);
}

static void serve_as_host(struct h1_client *client)
{
    struct http_message *request = &client->parser.reader.message;
    const struct refusal *fault = NULL;
    bool tls;
    if (*request->target != '/' && admission_split_url(request, &tls, &fault) &&
        tls != client->route.tls)
        fault = &other_scheme;
    if (!request->authority && client->parser.is_old) {
        _cleanup_(buffer_free) struct buffer authority = {0};
        format_endpoint(&authority, client->route.host, client->route.port);
        request->authority = buffer_take(&authority);
    }
    start_exchange(client, &client->route, fault);
}

static void end_request(struct h1_client *client)
{
    struct chain_end *end = client->carrier.end;
    /* A WebSocket's request ends with its last frame. */
    if (end && end->filter.exchange->kind == EXCHANGE_HTTP)
        chain_end_receive_end(end, &client->parser.reader.message.trailers);
    client->transport->is_paused = false;
}

/* A request that follows another waits until that one's response has nearly all been written. */
static bool wants_input(const struct h1_client *client)
{
    if (client->is_closing || client->is_connected || client->check.pending)
        return false;
    return client->parser.stage != H1_IN_HEAD ||
           (!client->carrier.end && !transport_is_full(client->transport));
}

static size_t receive(struct peer_transport *transport, struct slice bytes)
{
    struct h1_client *client = transport->owner;
    struct slice rest = bytes;
    for (enum h1_event event; wants_input(client) && (event = h1_parse(&client->parser, &rest));) {
        if (event == H1_BAD && !client->is_closing)
            refuse_input(client, client->parser.reader.fault);
        else if (event == H1_END)
            end_request(client);
        else if (event == H1_HEAD)
            (client->is_to_proxy ? serve_as_proxy : serve_as_host)(client);
    }
    return bytes.len - rest.len;
}

static void lose(struct h1_client *client, enum transport_ending ending)
{
    struct chain_end *end = carrier_detach(&client->carrier);
    client->ending = ending;
    client_free(client);
    if (end)
        chain_end_lose_client(end);
}

static void advance_exchange(struct h1_client *client, struct chain_end *end)
{
    chain_end_set_backlog(end, client->transport->output.len);
    if (!transport_is_drained(client->transport) || end->has_hung_up)
        return;
    /* A client may close its half after a whole request, and still read. */
    if (end->received_end && !end->filter.exchange->responding)
        chain_end_lose_client(end);
    else
        lose(client, ENDING_BREAK);
}

static bool lacks_lease(const struct h1_client *client)
{
    return session_of(client)->leases && !session_of(client)->parent;
}

static void await_request(struct h1_client *client)
{
    struct peer_transport *transport = client->transport;
    bool is_full = transport_is_full(transport);
    if (transport->at_end && !is_full) {
        lose(client, ENDING_CLEAN);
        return;
    }
    transport->idle_limit = is_full ? UNREAD_S : lacks_lease(client) ? HEAD_S : CLIENT_IDLE_S;
    if (is_full || !transport->unread.len)
        transport->deadline = 0;
    else if (!transport->deadline)
        transport->deadline = transport->all->now + HEAD_S;
}

static void advance(struct peer_transport *transport)
{
    struct h1_client *client = transport->owner;
    if (client->is_connected)
        client_greet(take_ptr(client->transport), &client->route);
    if (client->is_connected || client->is_closing)
        client_free(client);
    else if (client->carrier.end)
        advance_exchange(client, client->carrier.end);
    else if (!client->check.pending)
        await_request(client);
}

static void fail(struct peer_transport *transport, int err)
{
    struct h1_client *client = transport->owner;
    bool is_late = err == -ETIMEDOUT && !client->carrier.end && !transport->output.len;
    if (is_late && transport->deadline)
        refuse_input(client, &slow_head);
    if (err == -ECANCELED && lacks_lease(client))
        tap_deny_tunnel(session_of(client)->tap, &client->route, &crowded_out);
    lose(client, is_late ? ENDING_CLEAN : ENDING_ABORT);
}

/* The response comes from the destination's turn, so no function of this client is running. */
static void switch_to_websocket(struct h1_client *client)
{
    tunnel_start(carrier_detach(&client->carrier), take_ptr(client->transport));
    client_free(client);
}

static void send_head(struct carrier *carrier, const struct http_message *response)
{
    struct h1_client *client = client_of(carrier);
    const struct h1_parser *parser = &client->parser;
    struct h1_framing framing = {.length = chain_end_stated_length(carrier->end, response),
                                 .upgrades = response->status == 101};
    bool has_body = carrier->end->sends_body && !framing.upgrades;
    client->sends_chunks = framing.is_chunked =
        has_body && !parser->is_old && h1_needs_chunks(response);
    bool ends_by_closing = has_body && !framing.is_chunked && framing.length == LENGTH_UNKNOWN;
    /* A client that is answered early may or may not send the rest of its body. */
    if (ends_by_closing || parser->stage == H1_IN_BODY || parser->stage == H1_IN_TRAILERS)
        client->keeps_alive = false;
    framing.connection = !client->keeps_alive ? "close" : parser->is_old ? "keep-alive" : NULL;

    h1_write_response(&client->transport->output, response, &framing);
    transport_wake(client->transport);
    if (framing.upgrades)
        switch_to_websocket(client);
}

static void send_data(struct carrier *carrier, struct data_piece piece)
{
    struct h1_client *client = client_of(carrier);
    h1_write_data(&client->transport->output, piece.bytes, client->sends_chunks);
    chain_end_set_backlog(carrier->end, client->transport->output.len);
    transport_wake(client->transport);
}

static void send_end(struct carrier *carrier, const struct http_message *response)
{
    struct h1_client *client = client_of(carrier);
    if (client->sends_chunks)
        h1_write_last_chunk(&client->transport->output, &response->trailers);
}

static void pause_input(struct carrier *carrier)
{
    struct h1_client *client = client_of(carrier);
    client->transport->is_paused =
        client->parser.stage != H1_IN_HEAD && chain_end_is_paused(carrier->end);
    transport_wake(client->transport);
}

static void release(struct carrier *carrier, const struct chain_end *end,
                    _unused_ const struct refusal *cause)
{
    struct h1_client *client = client_of(carrier);
    if (!end->sent_end || !client->keeps_alive)
        close_soon(client, end->sent_end ? ENDING_CLEAN : ENDING_BREAK);
    pause_input(carrier);
}

void client_serve_http1(struct peer_transport *transport, const struct route *route)
{
    static const struct carrier_type type = {send_head, send_data, send_end, pause_input, release};
    static const struct transport_handlers handlers = {receive, advance, fail};

    struct h1_client *client = xalloc(sizeof(*client));
    client->carrier.type = &type;
    client->transport = transport;
    client->route = route_copy(route);
    client->is_to_proxy = route_is_to_proxy(transport->all->session, route);
    h1_parser_init(&client->parser, &client->carrier, true);
    transport_hand_over(transport, &handlers, client);
}
