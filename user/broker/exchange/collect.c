#include "broker/exchange/collect.h"

#include <errno.h>

#include "broker/exchange/coding.h"

struct collect_state {
    struct http_filter filter;
    enum body_need need;
    bool collects;
    size_t charged; /* to the session */
};

static enum body_need greatest_need(const struct exchange *exchange)
{
    enum body_need need = BODY_STREAMED;
    for (size_t i = 0; i < exchange->filter_count; i++) {
        const struct filter_type *type = exchange->filters[i]->type;
        enum body_need own = type->body_need ? type->body_need(exchange) : BODY_STREAMED;
        need = MAX(need, own);
    }
    return need;
}

static void refuse_as_too_large(struct exchange *exchange)
{
    exchange_refusef(exchange, 413, "too_large",
                     "The broker must read this request whole, and its body is over %zu MiB.",
                     BODY_WHOLE_MAX >> 20);
}

bool session_charge(struct broker_session *session, size_t *charged, size_t size)
{
    session->collected += size - *charged;
    if (session->parent)
        session->parent->collected += size - *charged;
    *charged = size;
    return session->collected <= BODIES_WHOLE_MAX &&
           session_root(session)->collected <= BODIES_OF_LEASES_MAX;
}

/* Counts the body against the session's bound. Returns false if the exchange was refused. */
static bool charge(struct collect_state *state, size_t size)
{
    struct exchange *exchange = state->filter.exchange;
    if (size > BODY_WHOLE_MAX) {
        refuse_as_too_large(exchange);
    } else if (!session_charge(exchange->session, &state->charged, size)) {
        session_charge(exchange->session, &state->charged, 0);
        exchange_refuse(exchange, &(struct refusal){
                                      503, "busy", "The broker holds too many large requests.", 1});
    }
    return !exchange->closed;
}

static void on_head(struct http_filter *filter)
{
    struct collect_state *state = container_of(filter, struct collect_state, filter);
    struct exchange *exchange = filter->exchange;
    int64_t length = exchange->request.length;
    if (exchange->kind == EXCHANGE_HTTP) {
        state->need = greatest_need(exchange);
        state->collects = state->need || (length >= 0 && (size_t)length <= BODY_SMALL);
    }
    if (!state->collects)
        filter_pass_head(filter, FLOW_REQUEST);
    else if (length > (int64_t)BODY_WHOLE_MAX)
        refuse_as_too_large(exchange);
}

static void on_data(struct http_filter *filter, struct data_piece piece)
{
    struct collect_state *state = container_of(filter, struct collect_state, filter);
    struct buffer *body = &filter->exchange->request.body;
    if (!state->collects)
        filter_pass_data(filter, FLOW_REQUEST, piece);
    else if (charge(state, body->len + piece.bytes.len))
        buffer_add(body, piece.bytes.data, piece.bytes.len);
}

static void decode(struct collect_state *state)
{
    struct exchange *exchange = state->filter.exchange;
    int err = coding_decode_body(&exchange->request, BODY_WHOLE_MAX);
    if (err == -EFBIG)
        refuse_as_too_large(exchange);
    else if (err)
        exchange_refusef(
            exchange, err == -ENOTSUP ? 415 : 400, "bad_request",
            "The broker must read this request, and cannot undo its Content-Encoding.");
    else
        charge(state, exchange->request.body.len);
}

static void on_end(struct http_filter *filter)
{
    struct collect_state *state = container_of(filter, struct collect_state, filter);
    if (state->collects) {
        filter->exchange->request.is_whole = true;
        if (state->need == BODY_DECODED)
            decode(state);
        filter_pass_head(filter, FLOW_REQUEST);
    }
    filter_pass_end(filter, FLOW_REQUEST);
}

static void on_close(struct http_filter *filter)
{
    session_charge(filter->exchange->session,
                   &container_of(filter, struct collect_state, filter)->charged, 0);
}

const struct filter_type collect_filter = {
    .size = sizeof(struct collect_state),
    .request = {on_head, on_data, on_end},
    .close = on_close,
};
