/* An HTTP/1 connection to a destination. It carries one request at a time. */
#include "broker/http/upstream/pool.h"
#include "broker/http/upstream/upstream.h"
#include "broker/http/wire/h1_parser.h"
#include "broker/http/wire/h1_writer.h"
#include "broker/http/wire/tunnel.h"

struct h1_link {
    struct upstream_link link;
    struct carrier carrier;
    struct peer_transport *transport;
    struct buffer proxy_login;
    bool is_to_proxy;
    struct h1_parser parser;
    bool is_idle;
    bool is_reused;
    bool is_spent; /* it can carry no other request */
    enum transport_ending ending;

    /* Of the request in progress. */
    uint64_t written_before;
    bool sends_chunks;
    bool has_answer;
    bool is_interim; /* the response that is being read has a status of 1xx */
};

static struct h1_link *link_of(struct carrier *carrier)
{
    return container_of(carrier, struct h1_link, carrier);
}

static void link_free(struct h1_link *link)
{
    pool_remove(&link->link);
    transport_close(&link->transport, link->ending);
    h1_parser_free(&link->parser);
    buffer_free(&link->proxy_login);
    free(link);
}

static bool is_websocket_accepted(const struct h1_link *link)
{
    const struct head_reader *reader = &link->parser.reader;
    return link->carrier.end->filter.exchange->kind == EXCHANGE_WEBSOCKET &&
           link->parser.upgrades && reader->names_websocket &&
           !fields_get(&reader->message.headers, "sec-websocket-extensions");
}

static void switch_to_websocket(struct h1_link *link)
{
    struct chain_end *end = carrier_detach(&link->carrier);
    tunnel_start(end, take_ptr(link->transport));
    upstream_receive_head(end, &link->parser.reader);
}

static void take_head(struct h1_link *link)
{
    int status = link->parser.reader.message.status;
    link->is_interim = status < 200;
    if (status == 101 && is_websocket_accepted(link))
        switch_to_websocket(link);
    else if (status == 101 || status < 100)
        upstream_fail(link->carrier.end, UPSTREAM_MALFORMED);
    else if (!link->is_interim)
        upstream_receive_head(link->carrier.end, &link->parser.reader);
}

static size_t receive(struct peer_transport *transport, struct slice bytes)
{
    struct h1_link *link = transport->owner;
    /* What comes before the request has left, such as a 408 for the idle time, is no answer. */
    if (transport->written == link->written_before)
        link->is_spent = true;
    if (link->is_spent)
        return bytes.len;

    link->has_answer = true;
    struct slice rest = bytes;
    for (enum h1_event event; link->carrier.end && (event = h1_parse(&link->parser, &rest));) {
        if (!link->carrier.end)
            break; /* a filter has refused the body that was just parsed */
        if (event == H1_BAD)
            upstream_fail(link->carrier.end, UPSTREAM_MALFORMED);
        else if (event == H1_HEAD)
            take_head(link);
        else if (!link->is_interim)
            chain_end_receive_end(link->carrier.end, &link->parser.reader.message.trailers);
    }
    if (!link->transport)
        link_free(link);
    else if (!link->carrier.end && rest.len)
        link->is_spent = true;
    return bytes.len - rest.len;
}

static void lose(struct h1_link *link)
{
    struct chain_end *end = carrier_detach(&link->carrier);
    enum upstream_failure failure = UPSTREAM_BROKEN;
    if (link->transport->written == link->written_before)
        failure = UPSTREAM_UNTOUCHED;
    else if (link->is_reused && !link->has_answer)
        failure = UPSTREAM_STALE;
    if (end)
        link->ending = ENDING_ABORT;
    link_free(link);
    if (end)
        upstream_fail(end, failure);
}

/* The link is given up before the destination's own timeout, so that no request meets that. */
static void become_idle(struct h1_link *link)
{
    unsigned hint = link->parser.reader.keep_alive_s;
    link->transport->idle_limit = hint ? MAX(hint, 3) - 2 : HTTP1_IDLE_S;
    link->is_idle = link->is_reused = true;
    pool_offer(&link->link);
}

static void advance(struct peer_transport *transport)
{
    struct h1_link *link = transport->owner;
    bool is_drained = transport_is_drained(transport);
    if (link->carrier.end && is_drained && h1_parser_ends_at_close(&link->parser))
        chain_end_receive_end(link->carrier.end, NULL);

    if (is_drained || link->is_spent)
        lose(link);
    else if (link->carrier.end)
        chain_end_set_backlog(link->carrier.end, transport->output.len);
    else if (!link->is_idle)
        become_idle(link);
}

static void fail(struct peer_transport *transport, _unused_ int err)
{
    lose(transport->owner);
}

static void send_head(struct carrier *carrier, const struct http_message *request)
{
    struct h1_link *link = link_of(carrier);
    const struct h1_framing framing = {
        .length = chain_end_stated_length(carrier->end, request),
        .is_chunked = h1_needs_chunks(request),
        .upgrades = carrier->end->filter.exchange->kind == EXCHANGE_WEBSOCKET,
        .connection = fields_get(&request->headers, "te") ? "TE" : NULL,
    };
    link->sends_chunks = framing.is_chunked;
    h1_write_request(&link->transport->output, request, &framing,
                     link->is_to_proxy ? buffer_text(&link->proxy_login) : NULL);
    transport_wake(link->transport);
}

static void send_data(struct carrier *carrier, struct data_piece piece)
{
    struct h1_link *link = link_of(carrier);
    h1_write_data(&link->transport->output, piece.bytes, link->sends_chunks);
    chain_end_set_backlog(carrier->end, link->transport->output.len);
    transport_wake(link->transport);
}

static void send_end(struct carrier *carrier, const struct http_message *request)
{
    struct h1_link *link = link_of(carrier);
    if (link->sends_chunks) {
        h1_write_last_chunk(&link->transport->output, &request->trailers);
        transport_wake(link->transport);
    }
}

static void pause_input(struct carrier *carrier)
{
    struct peer_transport *transport = link_of(carrier)->transport;
    transport->is_paused = chain_end_is_paused(carrier->end);
    transport_wake(transport);
}

static void release(struct carrier *carrier, const struct chain_end *end,
                    _unused_ const struct refusal *cause)
{
    struct h1_link *link = link_of(carrier);
    struct peer_transport *transport = link->transport;
    bool is_complete = end->sent_end && end->received_end && !transport->output.len;
    link->ending = is_complete ? ENDING_CLEAN : ENDING_ABORT;
    /* Idle links must leave room for clients. */
    link->is_spent |=
        !is_complete || !link->parser.keeps_alive || transport->all->count > CONNECTIONS_MAX / 2;
    link->written_before = transport->written;
    pause_input(carrier);
}

static bool has_room(struct upstream_link *pooled)
{
    const struct h1_link *link = container_of(pooled, struct h1_link, link);
    return link->is_idle && !link->is_spent;
}

static void attach(struct upstream_link *pooled, struct chain_end *end)
{
    struct h1_link *link = container_of(pooled, struct h1_link, link);
    link->is_idle = link->has_answer = false;
    link->transport->idle_limit = 0;
    chain_end_attach(end, &link->carrier);
}

struct upstream_link *h1_link_new(struct peer_transport *transport, const char *proxy_login)
{
    static const struct upstream_link_type link_type = {has_room, attach};
    static const struct carrier_type type = {send_head, send_data, send_end, pause_input, release};
    static const struct transport_handlers handlers = {receive, advance, fail};

    struct h1_link *link = xalloc(sizeof(*link));
    link->link.type = &link_type;
    link->carrier.type = &type;
    link->transport = transport;
    link->is_idle = true;
    link->is_to_proxy = proxy_login;
    if (proxy_login)
        buffer_add_text(&link->proxy_login, proxy_login);
    h1_parser_init(&link->parser, &link->carrier, false);
    transport_hand_over(transport, &handlers, link);
    transport->idle_limit = HTTP1_IDLE_S;
    return &link->link;
}
