/* The filter that keeps real values out of responses. */
#include <errno.h>
#include <event2/event.h>

#include "broker/auth/auth.h"
#include "broker/auth/envelopes.h"
#include "broker/auth/state.h"

#define QUIET_MICROSECONDS 25000
#define DECODE_STEP ((size_t)16 << 10)
/* How many such steps one response may take before the other exchanges get a turn. */
#define STEPS_PER_TURN 64
/* More than any block of a coding, so all that is older has been decoded and searched. */
#define VERBATIM_LAG ((size_t)256 << 10)

enum scrub_mode {
    SCRUB_MESSAGES, /* each piece stands alone */
    SCRUB_PLAIN,
    SCRUB_DECODED, /* the client gets the body decoded */
    /*
     * The client gets the body as it was encoded, as for an archive that is labelled gzip. It is
     * decoded only to be searched, and the head and the latest bytes wait for that.
     */
    SCRUB_VERBATIM,
};

struct scrub_state {
    struct http_filter filter;
    enum scrub_mode mode;
    struct scrub_stream stream;
    struct envelope_reader envelopes;
    int64_t left;        /* of a plain body whose length is stated */
    struct event *timer; /* for a sender that has gone quiet, and for the next turn to decode */

    struct body_decoder *decoder;
    struct buffer encoded; /* what waits to be decoded, or to be passed on verbatim */
    size_t consumed;       /* how much of that the decoder has had */
    bool is_behind;        /* the decoder has work left, so the destination is paused */
    bool has_ended;        /* the destination's body has */
    bool holds_head;
};

static struct scrub_state *state_of(struct http_filter *filter)
{
    return container_of(filter, struct scrub_state, filter);
}

/* A server that was sent no real value has none to reflect, so what cannot be decoded may pass. */
static bool may_reflect(const struct exchange *exchange)
{
    return exchange->logins.count;
}

static void pass(struct scrub_state *state, struct slice bytes)
{
    filter_pass_data(&state->filter, FLOW_RESPONSE, (struct data_piece){PIECE_BYTES, bytes});
}

static void on_scrubbed(struct slice bytes, void *context)
{
    struct scrub_state *state = context;
    if (state->mode != SCRUB_VERBATIM)
        pass(state, bytes);
}

static void refuse(struct scrub_state *state, int err)
{
    const char *why = err == -ENOTSUP   ? "its coding is unknown"
                      : err == -EBADMSG ? "its compressed data is malformed or cut short"
                                        : "to decompress it takes too much memory";
    exchange_refusef(state->filter.exchange, 502, "bad_response",
                     "The broker cannot search the response for credentials: %s.", why);
}

static void scrub_fields(struct scrub_state *state, struct http_fields *fields)
{
    const struct scrub_stream *stream = &state->stream;
    array_each(field, fields) {
        scrubber_cover(stream->scrubber, stream->route, field->name, strlen(field->name), true);
        scrubber_cover(stream->scrubber, stream->route, field->value, strlen(field->value), true);
    }
}

static void scrub_message(struct scrub_state *state, struct data_piece piece)
{
    _cleanup_(buffer_free) struct buffer copy = {0};
    if (scrubber_finds(state->stream.scrubber, state->stream.route, piece.bytes)) {
        buffer_add(&copy, piece.bytes.data, piece.bytes.len);
        scrubber_cover(state->stream.scrubber, state->stream.route, copy.data, copy.len, true);
        piece.bytes = slice_of_buffer(&copy);
    }
    filter_pass_data(&state->filter, FLOW_RESPONSE, piece);
}

static int scrub_plain(struct scrub_state *state, struct slice bytes, bool is_last)
{
    if (state->envelopes.style)
        return envelopes_feed(&state->envelopes, bytes, &state->stream);
    scrub_stream_feed(&state->stream, bytes, is_last);
    return 0;
}

static void on_timer(evutil_socket_t fd, short what, void *context);

static void set_timer(struct scrub_state *state, suseconds_t microseconds)
{
    struct event_base *events = state->filter.exchange->session->events;
    if (!state->timer)
        state->timer = require_memory(evtimer_new(events, on_timer, state));
    event_add(state->timer, &(struct timeval){0, microseconds});
}

static void watch_for_quiet(struct scrub_state *state)
{
    if (scrub_stream_is_holding(&state->stream) && state->mode != SCRUB_VERBATIM)
        set_timer(state, QUIET_MICROSECONDS);
}

static bool is_client_full(const struct scrub_state *state)
{
    return state->filter.exchange->pauses[FLOW_RESPONSE] > state->is_behind;
}

static void release_head(struct scrub_state *state)
{
    struct http_message *response = &state->filter.exchange->response;
    if (state->mode == SCRUB_DECODED)
        coding_forget(response);
    if (state->mode == SCRUB_DECODED || state->envelopes.coding)
        response->length = LENGTH_UNKNOWN;
    state->holds_head = false;
    filter_pass_head(&state->filter, FLOW_RESPONSE);
}

/* Lets go of the first encoded bytes, which the decoder has had. */
static void release_encoded(struct scrub_state *state, size_t len)
{
    if (state->holds_head)
        release_head(state);
    if (state->mode == SCRUB_VERBATIM && len)
        pass(state, (struct slice){state->encoded.data, len});
    buffer_drop_front(&state->encoded, len);
    state->consumed -= len;
}

/* A body that was to pass verbatim holds a value. If none of it has passed, it starts again. */
static void leave_verbatim(struct scrub_state *state)
{
    struct exchange *exchange = state->filter.exchange;
    if (!state->holds_head) {
        exchange_refusef(exchange, 502, "bad_response",
                         "The response holds a real credential, in compressed data that the broker "
                         "had begun to pass on unchanged.");
        return;
    }
    body_decoder_free(&state->decoder);
    state->decoder = body_decoder_new(coding_of_message(&exchange->response));
    buffer_truncate(&state->stream.tail, 0);
    state->consumed = 0;
    state->mode = SCRUB_DECODED;
    release_head(state);
}

/* A file may be labelled with a coding that it does not have, or have other bytes after it. */
static void stop_decoding(struct scrub_state *state)
{
    _cleanup_(buffer_free) struct buffer held = state->encoded;
    state->encoded = (struct buffer){0};
    state->consumed = 0;
    body_decoder_free(&state->decoder);
    buffer_truncate(&state->stream.tail, 0);
    state->mode = SCRUB_PLAIN;
    state->left = LENGTH_UNKNOWN;
    if (state->holds_head)
        release_head(state);
    scrub_stream_feed(&state->stream, slice_of_buffer(&held), false);
}

/* Returns whether the decoder has more to do. */
static bool decode_step(struct scrub_state *state)
{
    char plain[DECODE_STEP];
    struct slice in = slice_from(slice_of_buffer(&state->encoded), state->consumed);
    ssize_t len = body_decoder_run(state->decoder, &in, plain, sizeof(plain));
    state->consumed = state->encoded.len - in.len;
    bool is_last = state->has_ended && len < (ssize_t)sizeof(plain);
    int err = len < 0 ? (int)len : scrub_plain(state, (struct slice){plain, len}, is_last);
    explicit_bzero(plain, len < 0 ? sizeof(plain) : (size_t)len);
    if (err == -EBADMSG && state->mode == SCRUB_VERBATIM && !may_reflect(state->filter.exchange)) {
        stop_decoding(state);
    } else if (err) {
        refuse(state, err);
    } else if (state->mode == SCRUB_VERBATIM && state->stream.has_covered) {
        leave_verbatim(state);
        return true;
    }
    return len == sizeof(plain);
}

static void finish(struct scrub_state *state)
{
    if (!envelopes_are_complete(&state->envelopes) ||
        (state->decoder && !body_decoder_is_complete(state->decoder))) {
        refuse(state, -EBADMSG);
        return;
    }
    if (state->mode == SCRUB_VERBATIM)
        release_encoded(state, state->consumed);
    if (state->stream.tail.len)
        scrub_stream_feed(&state->stream, slice_of(""), true);
    scrub_fields(state, &state->filter.exchange->response.trailers);
    filter_pass_end(&state->filter, FLOW_RESPONSE);
}

static void set_behind(struct scrub_state *state, bool is_behind)
{
    if (state->is_behind == is_behind)
        return;
    state->is_behind = is_behind;
    (is_behind ? exchange_pause : exchange_resume)(state->filter.exchange, FLOW_RESPONSE);
}

/* A few bytes can decode to gigabytes, so this goes only as fast as the client reads. */
static void decode(struct scrub_state *state)
{
    struct exchange *exchange = state->filter.exchange;
    bool has_more = true;
    for (int i = 0; has_more && i < STEPS_PER_TURN && !exchange->closed && !is_client_full(state);
         i++)
        has_more = decode_step(state);
    if (exchange->closed)
        return;

    if (state->mode == SCRUB_DECODED)
        release_encoded(state, state->consumed);
    else if (state->consumed >= 2 * VERBATIM_LAG)
        release_encoded(state, state->consumed - VERBATIM_LAG);

    if (has_more)
        set_timer(state, 0);
    else if (state->has_ended)
        finish(state);
    else
        watch_for_quiet(state);
    set_behind(state, has_more);
}

static void on_timer(evutil_socket_t fd _unused_, short what _unused_, void *context)
{
    struct scrub_state *state = context;
    if (state->filter.exchange->closed || is_client_full(state))
        return;
    if (state->is_behind)
        decode(state);
    else if (state->mode != SCRUB_VERBATIM)
        scrub_stream_relent(&state->stream);
}

static void on_client_ready(struct http_filter *filter)
{
    struct scrub_state *state = state_of(filter);
    if (state->is_behind)
        set_timer(state, 0);
    else
        watch_for_quiet(state);
}

static void on_request_head(struct http_filter *filter)
{
    struct exchange *exchange = filter->exchange;
    /* A signature may cover these headers. */
    if (!exchange->signer) {
        coding_narrow_accepted(&exchange->request);
        if (fields_get(&exchange->request.headers, "grpc-accept-encoding"))
            fields_set(&exchange->request.headers, "grpc-accept-encoding", "identity");
    }
    filter_pass_head(filter, FLOW_REQUEST);
}

static bool has_body(const struct exchange *exchange)
{
    const struct http_message *response = &exchange->response;
    return response->length && response->status != 204 && response->status != 304 &&
           strcmp(exchange->request.method, "HEAD") != 0;
}

/* Returns -ENOTSUP if the response must be refused. */
static int choose_mode(struct scrub_state *state)
{
    const struct exchange *exchange = state->filter.exchange;
    const struct http_message *response = &exchange->response;
    if (exchange->kind == EXCHANGE_RELAY || response->status == 101 || !has_body(exchange))
        return 0;
    state->mode = SCRUB_PLAIN;
    envelopes_start(&state->envelopes, response);
    enum http_coding coding = coding_of_message(response);
    if (!coding)
        return 0;

    if (coding == HTTP_CODING_UNKNOWN)
        return may_reflect(exchange) ? -ENOTSUP : 0;
    /* A range in a coding that was not asked for is part of a stored file, as of any archive. */
    bool is_asked = coding_is_accepted(&exchange->request, coding);
    if (response->status == 206)
        return is_asked && may_reflect(exchange) ? -ENOTSUP : 0;

    struct slice type = message_media_type(response);
    bool is_stream =
        state->envelopes.style || slice_is_any(type, "text/event-stream|application/x-ndjson");
    state->decoder = body_decoder_new(coding);
    state->mode =
        is_stream || (is_asked && !coding_has_checksum(response)) ? SCRUB_DECODED : SCRUB_VERBATIM;
    return 0;
}

static void on_head(struct http_filter *filter)
{
    struct scrub_state *state = state_of(filter);
    struct exchange *exchange = filter->exchange;
    state->stream = (struct scrub_stream){.scrubber = exchange->session->auth->scrubber,
                                          .route = &exchange->route,
                                          .write = on_scrubbed,
                                          .context = state};
    state->left = exchange->response.length;
    state->holds_head = true;
    scrub_fields(state, &exchange->response.headers);
    int err = choose_mode(state);
    if (err)
        refuse(state, err);
    else if (state->mode != SCRUB_VERBATIM)
        release_head(state);
}

static void on_data(struct http_filter *filter, struct data_piece piece)
{
    struct scrub_state *state = state_of(filter);
    if (state->mode == SCRUB_MESSAGES) {
        scrub_message(state, piece);
    } else if (state->mode == SCRUB_PLAIN) {
        if (state->left > 0)
            state->left -= (int64_t)piece.bytes.len;
        int err = scrub_plain(state, piece.bytes, !state->left);
        if (err)
            refuse(state, err);
        else
            watch_for_quiet(state);
    } else {
        buffer_add(&state->encoded, piece.bytes.data, piece.bytes.len);
        if (!state->is_behind)
            decode(state);
    }
}

static void on_end(struct http_filter *filter)
{
    struct scrub_state *state = state_of(filter);
    state->has_ended = true;
    if (!state->decoder)
        finish(state);
    else if (!state->is_behind)
        decode(state);
}

static void on_close(struct http_filter *filter)
{
    struct scrub_state *state = state_of(filter);
    if (state->timer)
        event_free(state->timer);
    scrub_stream_free(&state->stream);
    envelopes_free(&state->envelopes);
    body_decoder_free(&state->decoder);
    buffer_free(&state->encoded);
}

const struct filter_type scrub_filter = {
    .size = sizeof(struct scrub_state),
    .request = {.head = on_request_head},
    .response = {on_head, on_data, on_end},
    .client_ready = on_client_ready,
    .close = on_close,
};
