/* Admits a request by its grants, and then charges their quotas with what it uses. */
#include "base/clock.h"
#include "base/text.h"
#include "broker/grants/grants.h"
#include "broker/grants/quota.h"
#include "broker/grants/usage.h"
#include "broker/grants/uses.h"

/* For a prompt whose use is never reported: the providers' own rule of thumb. */
#define BYTES_PER_TOKEN 4

struct grants_state {
    struct http_filter filter;
    struct request_scope scope;
    struct grant_list of_host;
    struct grant_list fitting; /* for a WebSocket, those that its latest message fits */
    struct grant_list slots;   /* whose concurrency it counts against */
    bool is_unreported;        /* --learn has yet to hear of it */

    struct quota_claim claim;
    struct data_piece message;  /* that the claim is for, unless it is for the head */
    struct buffer message_copy; /* while the claim is pending */

    bool is_metered;
    struct usage_meter meter;
    uint64_t charged; /* of the meter's tokens */
    uint64_t unpaid;  /* the estimated tokens of prompts that have had no report */
    bool is_answered; /* the response has ended properly */
};

static struct grants_state *state_of(struct http_filter *filter)
{
    return container_of(filter, struct grants_state, filter);
}

static enum body_need body_need(const struct exchange *exchange)
{
    struct grant_list grants = {0};
    grants_of_host(exchange->rules, exchange->route.host, exchange->route.port, &grants);
    enum body_need need = request_scope_body_need(exchange, &grants);
    array_free(&grants);
    return need;
}

static const struct quota_ops *quota_ops_of(const struct grants_state *state)
{
    return state->filter.exchange->session->quotas->ops;
}

static bool fits(struct grants_state *state, uint64_t now)
{
    _cleanup_(buffer_free) struct buffer why = {0};
    if (grants_fit(&state->of_host, &state->scope, now, &state->fitting, &why))
        return true;
    exchange_refuse(state->filter.exchange, &(struct refusal){403, "no_grant", why.data, 0});
    return false;
}

static void expect_bill(struct grants_state *state, size_t prompt_size)
{
    if (state->scope.endpoint && state->scope.endpoint->is_billed)
        state->unpaid += (prompt_size + BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN;
}

static void report(struct grants_state *state)
{
    state->is_unreported = false;
    uses_report(&state->scope);
}

static void pass_head(struct grants_state *state)
{
    struct exchange *exchange = state->filter.exchange;
    array_each(grant, &state->fitting) {
        if ((*grant)->limits.concurrent)
            *array_push(&state->slots) = *grant;
    }
    state->is_unreported = exchange->session->learns;
    /* To fetch a stored response uses nothing, although it shows the old report. */
    if (exchange->kind == EXCHANGE_HTTP && text_equal(exchange->request.method, "GET"))
        state->is_metered = false;
    if (state->is_metered) {
        fields_set(&exchange->request.headers, "Accept-Encoding", "identity");
        expect_bill(state, exchange->request.body.len);
    }
    filter_pass_head(&state->filter, FLOW_REQUEST);
}

static void pass_message(struct grants_state *state)
{
    if (state->filter.exchange->session->learns)
        report(state);
    expect_bill(state, state->message.bytes.len);
    filter_pass_data(&state->filter, FLOW_REQUEST, state->message);
    buffer_free(&state->message_copy);
}

static void on_decided(struct quota_claim *claim, const struct refusal *refusal)
{
    struct grants_state *state = container_of(claim, struct grants_state, claim);
    bool has_waited = take_ptr(claim->pending);
    if (refusal) {
        exchange_refuse(state->filter.exchange, refusal);
        return;
    }
    array_each(grant, &state->fitting)
        state->is_metered |= (*grant)->limits.tokens > 0;
    (claim->needs_slot ? pass_head : pass_message)(state);
    if (has_waited)
        filter_proceed(&state->filter);
}

/* Every grant that fits must have room and is charged, so a broad grant lifts no limit. */
static void admit(struct grants_state *state, bool is_head)
{
    if (state->of_host.count && !fits(state, clock_read(CLOCK_BOOTTIME)))
        return;
    state->claim.needs_slot = is_head;
    quota_ops_of(state)->claim(&state->claim);
    if (!state->claim.pending)
        return;
    if (!is_head) {
        buffer_add(&state->message_copy, state->message.bytes.data, state->message.bytes.len);
        state->message.bytes = slice_of_buffer(&state->message_copy);
    }
    filter_wait(&state->filter);
}

static void on_request_head(struct http_filter *filter)
{
    struct grants_state *state = state_of(filter);
    struct exchange *exchange = filter->exchange;
    struct broker_session *session = exchange->session;
    state->claim = (struct quota_claim){session, &state->fitting, .decided = on_decided};
    grants_of_host(exchange->rules, exchange->route.host, exchange->route.port, &state->of_host);
    if (state->of_host.count || session->learns)
        request_scope_read(&state->scope, exchange, &state->of_host);
    admit(state, true);
}

/* A connection that stays open must not outlast its grant. */
static bool is_still_granted(struct grants_state *state)
{
    array_each(grant, &state->fitting) {
        uint64_t now = (*grant)->lifetime ? clock_read(CLOCK_BOOTTIME) : 0;
        if (grant_has_expired(*grant, state->filter.exchange->session, now))
            return fits(state, now);
    }
    return true;
}

/* On a model's WebSocket each message is a prompt, so each is admitted as a request. */
static bool is_prompt(struct grants_state *state, struct slice message)
{
    struct request_scope *scope = &state->scope;
    if (scope->reads_models)
        model_use_read_message(&scope->models, message, scope->endpoint);
    return scope->endpoint || scope->models.names.count || scope->models.problem;
}

static bool is_control_frame(struct data_piece piece)
{
    return piece.type == PIECE_PING || piece.type == PIECE_PONG || piece.type == PIECE_CLOSE;
}

static void on_request_data(struct http_filter *filter, struct data_piece piece)
{
    struct grants_state *state = state_of(filter);
    if (is_control_frame(piece)) {
        filter_pass_data(filter, FLOW_REQUEST, piece);
    } else if (piece.type != PIECE_BYTES && is_prompt(state, piece.bytes)) {
        state->message = piece;
        admit(state, false);
    } else if (is_still_granted(state)) {
        expect_bill(state, piece.bytes.len);
        filter_pass_data(filter, FLOW_REQUEST, piece);
    }
}

static void charge(struct grants_state *state, uint64_t tokens)
{
    array_each(grant, &state->fitting) {
        if (tokens && (*grant)->limits.tokens)
            quota_ops_of(state)->spend_tokens(state->filter.exchange->session, *grant, tokens);
    }
}

/* Tokens are charged as they are reported, so that other requests see them at once. */
static void meter(struct grants_state *state, struct slice bytes)
{
    usage_meter_feed(&state->meter, bytes);
    uint64_t tokens = usage_meter_tokens(&state->meter);
    charge(state, tokens - state->charged);
    state->charged = tokens;
    if (state->meter.has_report)
        state->unpaid = 0;
}

static void on_response_head(struct http_filter *filter)
{
    struct grants_state *state = state_of(filter);
    const struct http_message *response = &filter->exchange->response;
    if (state->is_unreported)
        report(state);
    if (response->status >= 300)
        state->is_metered = false;
    if (state->is_metered) {
        state->meter.has_events = slice_is(message_media_type(response), "text/event-stream");
        meter(state, slice_of_buffer(&response->body));
    }
    filter_pass_head(filter, FLOW_RESPONSE);
}

static void on_response_data(struct http_filter *filter, struct data_piece piece)
{
    struct grants_state *state = state_of(filter);
    if (state->is_metered && !is_control_frame(piece)) {
        /* A WebSocket carries many responses, and each message's report stands alone. */
        if (piece.type != PIECE_BYTES) {
            uint64_t events = state->meter.events;
            state->meter = (struct usage_meter){.events = events};
            state->charged = 0;
        }
        meter(state, piece.bytes);
    }
    filter_pass_data(filter, FLOW_RESPONSE, piece);
}

/*
 * A client can ask for no report, or hang up before it comes. Such a prompt is charged by its size,
 * and by a token for each event since the last report.
 */
static void settle(struct grants_state *state)
{
    if (state->claim.pending)
        quota_ops_of(state)->cancel(&state->claim);
    bool is_cut = !state->is_answered && state->filter.exchange->kind == EXCHANGE_HTTP;
    if (state->is_metered && (state->unpaid || is_cut))
        charge(state, state->unpaid + state->meter.events);
    state->is_metered = false;
    array_each(grant, &state->slots)
        quota_ops_of(state)->give_back_slot(&state->claim, *grant);
    array_free(&state->slots);
}

static void on_response_end(struct http_filter *filter)
{
    struct grants_state *state = state_of(filter);
    state->is_answered = true;
    if (filter->exchange->kind == EXCHANGE_HTTP)
        settle(state);
    filter_pass_end(filter, FLOW_RESPONSE);
}

static void on_refused(struct http_filter *filter, const struct refusal *refusal)
{
    struct grants_state *state = state_of(filter);
    /* The job will make the same request when the destination is up, so --learn keeps it. */
    state->is_unreported &= refusal->status >= 500;
    state->is_metered &= filter->exchange->responding;
    settle(state);
}

static void on_close(struct http_filter *filter)
{
    struct grants_state *state = state_of(filter);
    if (state->is_unreported)
        report(state);
    settle(state);
    buffer_free(&state->message_copy);
    request_scope_free(&state->scope);
    array_free(&state->of_host);
    array_free(&state->fitting);
}

const struct filter_type grants_filter = {
    .size = sizeof(struct grants_state),
    .request = {.head = on_request_head, .data = on_request_data},
    .response = {on_response_head, on_response_data, on_response_end},
    .body_need = body_need,
    .refused = on_refused,
    .close = on_close,
};
