/* The filter that holds a response which may issue tokens, until each of them has a decoy. */
#include <errno.h>

#include "broker/auth/auth.h"
#include "broker/auth/endpoint.h"
#include "broker/auth/realms.h"
#include "broker/auth/tokens.h"
#include "broker/exchange/coding.h"

#define TOKEN_RESPONSE_MAX ((size_t)256 << 10)

struct issue_state {
    struct http_filter filter;
    enum token_chance chance; /* TOKEN_UNLIKELY once the response is no longer held */
    struct buffer body;
};

static struct issue_state *state_of(struct http_filter *filter)
{
    return container_of(filter, struct issue_state, filter);
}

static void on_request_head(struct http_filter *filter)
{
    struct exchange *exchange = filter->exchange;
    struct issue_state *state = state_of(filter);
    /* A server may ignore a request's wish for a WebSocket, and answer as it would any other. */
    if (exchange->kind != EXCHANGE_RELAY && strcmp(exchange->request.method, "HEAD") != 0)
        state->chance = endpoint_token_chance(exchange);
    /* A token that comes in parts would not be found. */
    if (state->chance == TOKEN_EXPECTED && !exchange->signer)
        fields_remove(&exchange->request.headers, "range");
    /* Once the server has rotated a refresh token, its response has the only copy. */
    exchange->outlives_client =
        state->chance == TOKEN_EXPECTED && exchange->refresh_token && exchange->request.is_whole;
    filter_pass_head(filter, FLOW_REQUEST);
}

static void release(struct issue_state *state)
{
    state->chance = TOKEN_UNLIKELY;
    state->filter.exchange->outlives_client = false;
    filter_pass_head(&state->filter, FLOW_RESPONSE);
    if (state->body.len)
        filter_pass_data(&state->filter, FLOW_RESPONSE,
                         (struct data_piece){PIECE_BYTES, slice_of_buffer(&state->body)});
    buffer_free(&state->body);
}

static void give_up(struct issue_state *state, const char *why)
{
    if (state->chance == TOKEN_EXPECTED)
        exchange_refusef(state->filter.exchange, 502, "bad_response",
                         "The response may hold a new token, and the broker cannot read it: %s.",
                         why);
    else
        release(state);
}

static bool may_hold_tokens(const struct issue_state *state)
{
    const struct http_message *response = &state->filter.exchange->response;
    if (state->chance != TOKEN_POSSIBLE)
        return state->chance == TOKEN_EXPECTED && response->status != 101;
    struct slice type = message_media_type(response);
    return response->status / 100 == 2 && !slice_is(type, "text/event-stream") &&
           !slice_starts(type, "application/grpc");
}

static void on_head(struct http_filter *filter)
{
    realms_learn(filter->exchange);
    if (!may_hold_tokens(state_of(filter)))
        release(state_of(filter));
}

static void on_data(struct http_filter *filter, struct data_piece piece)
{
    struct issue_state *state = state_of(filter);
    if (state->chance && state->body.len + piece.bytes.len > TOKEN_RESPONSE_MAX)
        give_up(state, "it is too large");
    if (state->chance)
        buffer_add(&state->body, piece.bytes.data, piece.bytes.len);
    else
        filter_pass_data(filter, FLOW_RESPONSE, piece);
}

static void replace_tokens(struct issue_state *state)
{
    struct exchange *exchange = state->filter.exchange;
    struct http_message *response = &exchange->response;
    _cleanup_(buffer_free) struct buffer plain = {0};
    int err = coding_decode(coding_of_message(response), slice_of_buffer(&state->body), &plain,
                            TOKEN_RESPONSE_MAX);
    if (err) {
        give_up(state, err == -EFBIG ? "it is too large" : "its coding cannot be undone");
        return;
    }
    struct buffer replaced = {0};
    if (tokens_replace(exchange, slice_of_buffer(&plain), &replaced)) {
        buffer_free(&state->body);
        state->body = replaced;
        coding_forget(response);
        response->length = (int64_t)replaced.len;
    }
    release(state);
}

static void on_end(struct http_filter *filter)
{
    struct issue_state *state = state_of(filter);
    if (state->chance)
        replace_tokens(state);
    filter_pass_end(filter, FLOW_RESPONSE);
}

static void on_close(struct http_filter *filter)
{
    buffer_free(&state_of(filter)->body);
}

const struct filter_type issue_filter = {
    .size = sizeof(struct issue_state),
    .request = {.head = on_request_head},
    .response = {on_head, on_data, on_end},
    .close = on_close,
};
