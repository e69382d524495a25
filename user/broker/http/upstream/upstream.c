#include "broker/http/upstream/upstream.h"

#include "broker/exchange/collect.h"
#include "broker/http/http.h"
#include "broker/http/upstream/pool.h"
#include "broker/http/wire/tunnel.h"

#define RETRIES_MAX 3

struct upstream_state {
    struct chain_end end;
    struct pool_waiter waiter;
    struct peer_transport *adopted;

    /* The streamed body so far. It waits for a connection, and while small is kept for a retry. */
    struct buffer body;
    bool is_replayable;
    bool has_end;
    unsigned retries;
};

static struct upstream_state *state_of(struct chain_end *end)
{
    return container_of(end, struct upstream_state, end);
}

static void give_up_replay(struct upstream_state *state)
{
    state->is_replayable = false;
    buffer_free(&state->body);
}

static enum pool_use use_of(const struct exchange *exchange)
{
    if (exchange->kind != EXCHANGE_HTTP)
        return exchange->kind == EXCHANGE_RELAY ? POOL_RELAY : POOL_WEBSOCKET;
    /* Without TLS there is no ALPN. A client that starts with HTTP/2 knows that it is spoken. */
    return !exchange->route.tls && exchange_client(exchange)->speaks_http2 ? POOL_H2C : POOL_HTTP;
}

static void find_connection(struct upstream_state *state)
{
    struct exchange *exchange = state->end.filter.exchange;
    if (exchange->session->revoked) {
        exchange_refusef(exchange, 403, "revoked", "The sandbox's access has been revoked.");
    } else if (state->adopted) {
        tunnel_start(&state->end, take_ptr(state->adopted));
        upstream_begin(&state->end);
    } else {
        pool_request(&state->waiter, &state->end, use_of(exchange));
    }
}

void upstream_begin(struct chain_end *end)
{
    struct upstream_state *state = state_of(end);
    struct exchange *exchange = end->filter.exchange;
    chain_end_set_backlog(end, 0);
    chain_end_send_head(end, &exchange->request);
    chain_end_send_data(end, (struct data_piece){.bytes = slice_of_buffer(&state->body)});
    if (state->has_end)
        chain_end_send_end(end, &exchange->request);
    if (exchange->kind == EXCHANGE_RELAY) {
        give_up_replay(state);
        filter_pass_head(&end->filter, FLOW_RESPONSE);
    }
}

void upstream_receive_head(struct chain_end *end, struct head_reader *reader)
{
    struct exchange *exchange = end->filter.exchange;
    struct http_message *response = &exchange->response;
    give_up_replay(state_of(end));
    head_reader_take(reader, response);
    if (reader->ends_with_head && response_has_body(&exchange->request, response->status))
        response->length = 0;
    filter_pass_head(&end->filter, FLOW_RESPONSE);
}

static bool may_retry(const struct upstream_state *state, enum upstream_failure failure)
{
    const struct exchange *exchange = state->end.filter.exchange;
    if (!state->is_replayable || failure == UPSTREAM_RETIRED)
        return state->is_replayable;
    if (state->retries == RETRIES_MAX)
        return false;
    /* A destination may have acted on a request before it closed. */
    return failure == UPSTREAM_UNTOUCHED ||
           (failure == UPSTREAM_STALE &&
            slice_is_any(slice_of(exchange->request.method), "GET|HEAD|OPTIONS|PUT|DELETE"));
}

void upstream_fail(struct chain_end *end, enum upstream_failure failure)
{
    struct upstream_state *state = state_of(end);
    struct exchange *exchange = end->filter.exchange;
    chain_end_release(end, NULL);
    if (exchange->closed)
        return;
    if (may_retry(state, failure)) {
        state->retries += failure != UPSTREAM_RETIRED;
        find_connection(state);
    } else if (failure == UPSTREAM_MALFORMED) {
        exchange_refusef(exchange, 502, "bad_response",
                         "The response from %s is not valid HTTP, or its headers are too large.",
                         exchange->route.host);
    } else {
        exchange_refusef(exchange, 502, "connection_lost",
                         "The connection to %s broke before the response was complete.",
                         exchange->route.host);
    }
}

/* The parsers let no line break in, but a filter may have put a value there that has one. */
static bool has_line_break(const struct http_message *request)
{
    array_each(field, &request->headers) {
        if (strpbrk(field->value, "\r\n"))
            return true;
    }
    return request->target && strpbrk(request->target, "\r\n ");
}

static void on_head(struct http_filter *filter)
{
    struct upstream_state *state = state_of(chain_end_of(filter));
    state->is_replayable = true;
    if (has_line_break(&filter->exchange->request))
        exchange_refusef(filter->exchange, 502, "internal",
                         "The credential has a character that cannot be sent in this place.");
    else
        find_connection(state);
}

static void on_data(struct http_filter *filter, struct data_piece piece)
{
    struct chain_end *end = chain_end_of(filter);
    struct upstream_state *state = state_of(end);
    if (end->carrier && state->body.len + piece.bytes.len > BODY_SMALL)
        give_up_replay(state);
    if (state->is_replayable)
        buffer_add(&state->body, piece.bytes.data, piece.bytes.len);
    if (end->carrier)
        chain_end_send_data(end, piece);
    else
        chain_end_set_backlog(end, state->body.len);
}

static void on_end(struct http_filter *filter)
{
    struct chain_end *end = chain_end_of(filter);
    state_of(end)->has_end = true;
    chain_end_send_end(end, &filter->exchange->request);
}

static void on_refused(struct http_filter *filter, const struct refusal *refusal)
{
    struct upstream_state *state = state_of(chain_end_of(filter));
    pool_cancel(&state->waiter);
    chain_end_release(&state->end, refusal);
    transport_close(&state->adopted, ENDING_ABORT);
    give_up_replay(state);
}

static void on_close(struct http_filter *filter)
{
    on_refused(filter, NULL);
}

const struct filter_type upstream_filter = {
    .size = sizeof(struct upstream_state),
    .request = {on_head, on_data, on_end},
    .refused = on_refused,
    .pause = chain_end_pause,
    .close = on_close,
};

static void keep_waiting(_unused_ struct peer_transport *transport)
{
}

/* The relay then dials for itself. */
static void lose_adopted(struct peer_transport *transport, _unused_ int err)
{
    transport_close(&((struct upstream_state *)transport->owner)->adopted, ENDING_ABORT);
}

void upstream_adopt(struct exchange *exchange, struct peer_transport *transport)
{
    static const struct transport_handlers handlers = {NULL, keep_waiting, lose_adopted};

    struct upstream_state *state = state_of(exchange_upstream(exchange));
    state->adopted = transport;
    transport_hand_over(transport, &handlers, state);
    transport->is_paused = true;
}
