/* The filter that puts the real credentials into a request. */
#include <errno.h>
#include <event2/event.h>
#include <utlist.h>

#include "broker/auth/auth.h"
#include "broker/auth/signed_chunks.h"
#include "broker/auth/swap.h"
#include "broker/exchange/collect.h"

struct attach_state {
    struct http_filter filter;

    /*
     * A server that rotates refresh tokens ends the login when it sees one of them twice. So
     * requests with the same refresh token take turns, and each gets the latest value.
     */
    bool has_turn;
    struct event *wake; /* set while the request waits */
    bool has_ended;     /* the request's end came while it waited */

    bool signs_chunks;
    struct sigv4 signature;
    struct signed_chunks chunks;
    size_t charged; /* to the session, for the chunk that is held */
};

static struct attach_state *state_of(struct http_filter *filter)
{
    return container_of(filter, struct attach_state, filter);
}

static void refuse_chunks(struct exchange *exchange, int err)
{
    if (err == -EFBIG)
        exchange_refusef(exchange, 413, "too_large",
                         "The broker signs no aws-chunked chunk of over %zu MiB.",
                         SIGNED_CHUNK_MAX >> 20);
    else
        exchange_refusef(exchange, 400, "bad_request", "The aws-chunked body is malformed.");
}

static void sign_chunks(struct attach_state *state, struct slice bytes, struct buffer *out)
{
    struct exchange *exchange = state->filter.exchange;
    int err = signed_chunks_feed(&state->chunks, &state->signature, bytes, out);
    bool has_room = session_charge(exchange->session, &state->charged, state->chunks.held.capacity);
    if (err)
        refuse_chunks(exchange, err);
    else if (!has_room)
        exchange_refusef(exchange, 503, "busy", "The broker holds too many large requests.");
}

static void sign(struct attach_state *state)
{
    struct exchange *exchange = state->filter.exchange;
    struct http_message *request = &exchange->request;
    if (sigv4_parse(&state->signature, request))
        return;
    if (exchange->signer->real_key_id)
        sigv4_set_key_id(&state->signature, request, exchange->signer->real_key_id);
    sigv4_sign(&state->signature, request, exchange->signer->real);
    state->signs_chunks = sigv4_payload(&state->signature, request) == PAYLOAD_CHUNKS;
    if (!state->signs_chunks || !request->is_whole)
        return;

    struct buffer body = {0};
    sign_chunks(state, slice_of_buffer(&request->body), &body);
    buffer_free(&request->body);
    request->body = body;
    if (!signed_chunks_are_complete(&state->chunks))
        refuse_chunks(exchange, -EBADMSG);
}

static void attach(struct attach_state *state)
{
    struct exchange *exchange = state->filter.exchange;
    swap_logins(exchange);
    if (exchange->signer && exchange_has_login(exchange, exchange->signer))
        sign(state);
    filter_pass_head(&state->filter, FLOW_REQUEST);
}

static void on_data(struct http_filter *filter, struct data_piece piece)
{
    struct attach_state *state = state_of(filter);
    _cleanup_(buffer_free) struct buffer out = {0};
    if (state->signs_chunks) {
        sign_chunks(state, piece.bytes, &out);
        if (!out.len)
            return;
        piece.bytes = slice_of_buffer(&out);
    }
    filter_pass_data(filter, FLOW_REQUEST, piece);
}

static void on_end(struct http_filter *filter)
{
    struct attach_state *state = state_of(filter);
    if (state->wake)
        state->has_ended = true;
    else if (state->signs_chunks && !signed_chunks_are_complete(&state->chunks))
        refuse_chunks(filter->exchange, -EBADMSG);
    else
        filter_pass_end(filter, FLOW_REQUEST);
}

/* The oldest other exchange with the same refresh token that waits, or that has the turn. */
static struct attach_state *find_rival(const struct attach_state *state, bool waiting)
{
    const struct exchange *own = state->filter.exchange;
    struct exchange *other;
    DL_FOREACH(own->session->open, other)
    {
        if (other == own || other->refresh_token != own->refresh_token)
            continue;
        struct attach_state *rival = state_of(other->filters[state->filter.index]);
        if (waiting ? rival->wake && !rival->has_turn : rival->has_turn)
            return rival;
    }
    return NULL;
}

static void end_turn(struct attach_state *state)
{
    if (!state->has_turn)
        return;
    state->has_turn = false;
    struct attach_state *next = find_rival(state, false) ? NULL : find_rival(state, true);
    if (next) {
        next->has_turn = true;
        event_active(next->wake, 0, 0);
    }
}

static void on_turn(evutil_socket_t fd _unused_, short what _unused_, void *context)
{
    struct attach_state *state = context;
    event_free(take_ptr(state->wake));
    attach(state);
    if (state->has_ended)
        on_end(&state->filter);
}

static void on_head(struct http_filter *filter)
{
    struct attach_state *state = state_of(filter);
    struct exchange *exchange = filter->exchange;
    if (exchange->refresh_token && exchange->request.is_whole) {
        state->has_turn = !find_rival(state, false);
        if (!state->has_turn) {
            state->wake =
                require_memory(event_new(exchange->session->events, -1, 0, on_turn, state));
            return;
        }
    }
    attach(state);
}

/* issue_filter holds a response's head until it has taken the new tokens from the body. */
static void on_response_head(struct http_filter *filter)
{
    end_turn(state_of(filter));
    filter_pass_head(filter, FLOW_RESPONSE);
}

static void on_close(struct http_filter *filter)
{
    struct attach_state *state = state_of(filter);
    end_turn(state);
    if (state->wake)
        event_free(state->wake);
    session_charge(filter->exchange->session, &state->charged, 0);
    sigv4_free(&state->signature);
    signed_chunks_free(&state->chunks);
}

const struct filter_type attach_filter = {
    .size = sizeof(struct attach_state),
    .request = {on_head, on_data, on_end},
    .response = {.head = on_response_head},
    .close = on_close,
};
