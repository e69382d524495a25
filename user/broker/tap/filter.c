/* The tap's filter. It sends each part of a request to the analyser, and holds it meanwhile. */
#include <utlist.h>

#include "broker/exchange/collect.h"
#include "broker/exchange/provider.h"
#include "broker/tap/state.h"
#include "broker/tap/transcript.h"

/* A client is paused while this much of its own, or of all clients' together, awaits verdicts. */
#define HELD_MAX ((size_t)256 << 10)
#define ALL_HELD_MAX ((size_t)8 << 20)
/* A client that hangs up frees its body, but not the copy on the link. This bounds those. */
#define BACKLOG_MAX BODIES_WHOLE_MAX

struct held_piece {
    uint32_t part; /* the number of its record, from 1 */
    enum piece_type type;
    struct buffer bytes;
    struct held_piece *prev, *next;
};

struct tap_state {
    struct http_filter filter;
    uint64_t number; /* 0 until the analyser has been told of the exchange */
    uint32_t parts;  /* that were sent */
    bool is_prompt;
    bool has_data;
    bool is_sent;      /* its last part was */
    bool is_concluded; /* its last outcome was */
    bool is_answered;

    bool holds_head;
    struct held_piece *pieces;
    bool holds_end;
    size_t held; /* bytes of the pieces */
    bool has_paused;
};

static struct tap_state *state_of(struct http_filter *filter)
{
    return container_of(filter, struct tap_state, filter);
}

static struct tap *tap_of(const struct tap_state *state)
{
    return state->filter.exchange->session->tap;
}

static void begin_part(struct tap_state *state, unsigned flags, size_t maskable)
{
    size_t logins = flags & PART_FIRST ? state->filter.exchange->logins.count : 0;
    struct part_record record = {state->number, flags, MIN(logins, UINT16_MAX), maskable};
    tap_begin_record(tap_of(state), RECORD_PART(record));
    state->parts++;
    state->is_sent = flags & PART_LAST;
}

static void send_head(struct tap_state *state, unsigned flags)
{
    struct tap *tap = tap_of(state);
    const struct exchange *exchange = state->filter.exchange;
    const struct http_message *request = &exchange->request;
    state->number = ++tap->last_number;
    state->has_data = request->body.len;
    state->is_prompt = exchange->kind != EXCHANGE_RELAY && request->method && request->target &&
                       exchange_is_prompt(exchange);
    flags |= PART_FIRST | (state->is_prompt ? PART_PROMPT : 0) |
             (exchange->kind == EXCHANGE_RELAY ? PART_RELAY : 0) |
             (transcript_is_one_part(exchange) ? PART_LAST : 0);

    begin_part(state, flags, state->is_prompt ? request->body.len : 0);
    tap_add_route(tap, &exchange->route);
    for (size_t i = 0; i < MIN(exchange->logins.count, UINT16_MAX); i++)
        tap_add_text(tap, exchange->logins.items[i]->decoy);
    transcript_add_head(&tap->record, exchange);
    tap_send_record(tap, RECORD_PLAINTEXT, slice_of_buffer(&request->body));
}

static void on_head(struct http_filter *filter)
{
    struct tap_state *state = state_of(filter);
    struct exchange *exchange = filter->exchange;
    if (exchange->session->revoked) {
        exchange_refuse(exchange, &revoked_refusal);
    } else if (broker_link_backlog(exchange->session->link) > BACKLOG_MAX) {
        exchange_refuse(exchange, &(struct refusal){503, "busy",
                                                    "The broker has too much left to inspect.", 1});
    } else {
        send_head(state, 0);
        state->holds_head = true;
        table_put(tap_of(state)->exchanges, KEY(state->number), state);
    }
}

/* A piece costs more than its bytes, so a flood of empty WebSocket messages is bounded too. */
static size_t cost_of(const struct held_piece *piece)
{
    return sizeof(*piece) + piece->bytes.len;
}

static void apply_back_pressure(struct tap_state *state)
{
    bool is_full = state->held > HELD_MAX || (state->held && tap_of(state)->held > ALL_HELD_MAX);
    if (is_full == state->has_paused)
        return;
    state->has_paused = is_full;
    if (is_full)
        exchange_pause(state->filter.exchange, FLOW_REQUEST);
    else
        exchange_resume(state->filter.exchange, FLOW_REQUEST);
}

static void on_data(struct http_filter *filter, struct data_piece piece)
{
    struct tap_state *state = state_of(filter);
    struct tap *tap = tap_of(state);
    if (piece.type == PIECE_BYTES && !piece.bytes.len)
        return;
    bool is_message = piece.type == PIECE_TEXT || piece.type == PIECE_BINARY;
    begin_part(state, 0, state->is_prompt && is_message ? piece.bytes.len : 0);
    transcript_add_piece(&tap->record, filter->exchange, piece, state->has_data);
    tap_send_record(tap, RECORD_PLAINTEXT, piece.bytes);
    state->has_data = true;

    struct held_piece *held = xalloc(sizeof(*held));
    *held = (struct held_piece){.part = state->parts, .type = piece.type};
    buffer_add(&held->bytes, piece.bytes.data, piece.bytes.len);
    DL_APPEND(state->pieces, held);
    state->held += cost_of(held);
    tap->held += cost_of(held);
    apply_back_pressure(state);
}

static void on_end(struct http_filter *filter)
{
    struct tap_state *state = state_of(filter);
    state->holds_end = true;
    if (state->is_sent)
        return;
    begin_part(state, PART_LAST, 0);
    transcript_add_end(&tap_of(state)->record, filter->exchange, state->has_data);
    tap_send_record(tap_of(state), RECORD_PLAINTEXT, (struct slice){0});
}

static struct held_piece *take_piece(struct tap_state *state)
{
    struct held_piece *piece = state->pieces;
    DL_DELETE(state->pieces, piece);
    state->held -= cost_of(piece);
    tap_of(state)->held -= cost_of(piece);
    return piece;
}

static void held_piece_free(struct held_piece **piece)
{
    buffer_free(&(*piece)->bytes);
    free(take_ptr(*piece));
}

static void mask(struct buffer *bytes, struct slice ranges)
{
    for (struct mask_range range; record_take(&ranges, &range, sizeof(range));) {
        if (range.start < range.end && range.end <= bytes->len)
            memset(bytes->data + range.start, MASK_BYTE, range.end - range.start);
    }
}

/* Passes on the first parts. The ranges are for the last of them. */
static void release(struct tap_state *state, uint32_t parts, struct slice ranges)
{
    struct http_filter *filter = &state->filter;
    if (state->holds_head) {
        state->holds_head = false;
        if (parts == 1)
            mask(&filter->exchange->request.body, ranges);
        filter_pass_head(filter, FLOW_REQUEST);
    }
    /* The difference stays right when the count of a long stream's parts wraps around. */
    while (state->pieces && (int32_t)(parts - state->pieces->part) >= 0) {
        _cleanup_(held_piece_free) struct held_piece *piece = take_piece(state);
        if (piece->part == parts)
            mask(&piece->bytes, ranges);
        filter_pass_data(filter, FLOW_REQUEST,
                         (struct data_piece){piece->type, slice_of_buffer(&piece->bytes)});
    }
    if (state->holds_end && parts == state->parts) {
        state->holds_end = false;
        filter_pass_end(filter, FLOW_REQUEST);
    }
    apply_back_pressure(state);
}

static void send_outcome(struct tap_state *state, unsigned flags, int status,
                         const struct refusal *refusal)
{
    struct tap *tap = tap_of(state);
    if (!state->number || state->is_concluded)
        return;
    state->is_concluded = flags & OUTCOME_LAST;
    struct outcome_record record = {state->number, flags, status};
    tap_begin_record(tap, RECORD_PART(record));
    if (refusal) {
        tap_add_text(tap, refusal->cause);
        tap_add_text(tap, refusal->sentence);
    }
    tap_send_record(tap, RECORD_OUTCOME, (struct slice){0});
}

void tap_on_verdict(struct slice record, void *context)
{
    struct tap *tap = context;
    struct verdict_record verdict;
    struct tap_state *state = record_take(&record, &verdict, sizeof(verdict))
                                  ? table_peek(tap->exchanges, KEY(verdict.exchange))
                                  : NULL;
    if (!state || state->filter.exchange->closed)
        return;
    if (!verdict.refused) {
        release(state, verdict.parts, record);
        return;
    }
    const char *cause = record_take_text(&record), *sentence = record_take_text(&record);
    const struct refusal refusal = {403, cause ?: "leak", sentence ?: "", 0};
    /* The analyser has reported its own refusal, so this is not flagged as one. */
    send_outcome(state, OUTCOME_LAST, refusal.status, &refusal);
    exchange_refuse(state->filter.exchange, &refusal);
}

/* The analyser may forget the exchange only once no verdict is due. */
static void on_response(struct http_filter *filter)
{
    struct tap_state *state = state_of(filter);
    bool is_judged = state->is_sent && !state->holds_end;
    state->is_answered = true;
    send_outcome(state, OUTCOME_ANSWERED | (is_judged ? OUTCOME_LAST : 0),
                 filter->exchange->response.status, NULL);
    filter_pass_head(filter, FLOW_RESPONSE);
}

static void on_refused(struct http_filter *filter, const struct refusal *refusal)
{
    struct tap_state *state = state_of(filter);
    /* A lease's audit record was written when the response began, so this needs a second one. */
    if (state->is_answered && filter->exchange->route.lease)
        tap_deny_tunnel(tap_of(state), &filter->exchange->route,
                        &(struct refusal){filter->exchange->response.status, CAUSE_BROKEN_OFF,
                                          refusal->sentence, 0});
    if (!state->number && tap_has_room_to_report(tap_of(state)))
        send_head(state, PART_REFUSED | PART_LAST);
    send_outcome(state, OUTCOME_REFUSED | OUTCOME_LAST, refusal->status, refusal);
}

static void on_close(struct http_filter *filter)
{
    struct tap_state *state = state_of(filter);
    if (!state->number)
        return;
    send_outcome(state, OUTCOME_LAST, 0, NULL);
    table_remove(tap_of(state)->exchanges, KEY(state->number));
    while (state->pieces) {
        struct held_piece *piece = take_piece(state);
        held_piece_free(&piece);
    }
}

static enum body_need need_of(const struct exchange *exchange)
{
    return exchange_is_prompt(exchange) ? BODY_DECODED : BODY_STREAMED;
}

const struct filter_type tap_filter = {
    .size = sizeof(struct tap_state),
    .request = {on_head, on_data, on_end},
    .response = {.head = on_response},
    .body_need = need_of,
    .refused = on_refused,
    .close = on_close,
};
