#include "broker/http/client/client.h"

#include "broker/exchange/refusal.h"
#include "broker/http/client/admission.h"
#include "broker/http/upstream/upstream.h"
#include "broker/http/wire/tunnel.h"
#include "broker/net/dial.h"
#include "broker/net/policy.h"
#include "broker/tap/records.h"

const struct refusal not_leased = {403, CAUSE_NOT_ALLOWED, "This lease has no grant for the host.",
                                   0};
static const struct refusal too_many = {503, "busy",
                                        "The sandbox has too many requests in progress.", 1};

static void on_head(struct http_filter *filter)
{
    struct chain_end *end = chain_end_of(filter);
    if (end->carrier)
        chain_end_send_head(end, &filter->exchange->response);
    else if (!exchange_is_tunnel(filter->exchange))
        exchange_close(filter->exchange);
}

static void on_data(struct http_filter *filter, struct data_piece piece)
{
    chain_end_send_data(chain_end_of(filter), piece);
}

static void on_end(struct http_filter *filter)
{
    struct chain_end *end = chain_end_of(filter);
    chain_end_send_end(end, &filter->exchange->response);
    if (exchange_is_tunnel(filter->exchange))
        return;
    exchange_close(filter->exchange);
    chain_end_release(end, NULL);
}

static void on_refused(struct http_filter *filter, const struct refusal *refusal)
{
    struct chain_end *end = chain_end_of(filter);
    const struct exchange *exchange = filter->exchange;
    if (end->carrier && !exchange->responding && exchange->kind != EXCHANGE_RELAY) {
        _cleanup_(message_free) struct http_message response = {0};
        refusal_write_response(exchange, refusal, &response);
        chain_end_send_head(end, &response);
        chain_end_send_end(end, &response);
    }
    chain_end_release(end, refusal);
}

static void on_close(struct http_filter *filter)
{
    chain_end_release(chain_end_of(filter), NULL);
    filter->exchange->session->transports->exchange_count--;
}

static const struct filter_type client_filter = {
    .size = sizeof(struct chain_end),
    .response = {on_head, on_data, on_end},
    .refused = on_refused,
    .pause = chain_end_pause,
    .close = on_close,
};

static struct chain_end *open_exchange(struct broker_session *session, const struct route *route)
{
    session->transports->exchange_count++;
    return chain_end_of(exchange_new(session, &client_filter, route));
}

struct chain_end *client_exchange_new(struct broker_session *session, const struct route *route,
                                      struct head_reader *reader)
{
    struct chain_end *end = open_exchange(session, route);
    struct http_message *request = &end->filter.exchange->request;
    head_reader_take(reader, request);
    end->states_length = request->length != LENGTH_UNKNOWN;
    if (reader->ends_with_head)
        request->length = 0;
    return end;
}

void client_exchange_start(struct chain_end *end, const struct refusal *fault)
{
    struct exchange *exchange = end->filter.exchange;
    if (!fault && exchange->kind != EXCHANGE_RELAY)
        fault = admission_check(exchange);
    /* A reload may have taken the host away since its connection was made. */
    if (!fault && exchange->session->parent &&
        !policy_allows_host(exchange->session, exchange->route.host, exchange->route.port))
        fault = &not_leased;
    if (!fault && exchange->session->transports->exchange_count > EXCHANGES_MAX)
        fault = &too_many;
    if (fault)
        exchange_refuse(exchange, fault);
    else
        filter_pass_head(&end->filter, FLOW_REQUEST);
}

void client_relay(struct peer_transport *transport, const struct route *route,
                  struct peer_transport *destination)
{
    struct chain_end *end = open_exchange(transport->all->session, route);
    end->filter.exchange->kind = EXCHANGE_RELAY;
    if (destination)
        upstream_adopt(end->filter.exchange, destination);
    tunnel_start(end, transport);
    client_exchange_start(end, NULL);
}

bool route_is_to_proxy(const struct broker_session *session, const struct route *route)
{
    return !*route->host || dialer_is_proxy(session->dialer, route->host, route->port);
}

struct route route_copy(const struct route *route)
{
    struct route copy = *route;
    copy.host = xstrdup(route->host);
    return copy;
}
