#include "broker/http/fetch.h"

#include <event2/event.h>

#include "base/text.h"
#include "broker/http/client/admission.h"
#include "broker/http/http.h"
#include "broker/http/wire/carrier.h"

#define FETCH_SECONDS 20
/* GitHub describes each repository of a token in full. */
#define RESPONSE_MAX ((size_t)8 << 20)

const struct filter_type *const fetch_filters[] = {&upstream_filter, NULL};

struct fetch_state {
    struct chain_end end;
    fetch_handler *handler;
    void *context;
    struct event *deadline;
};

static struct fetch_state *state_of(struct http_filter *filter)
{
    return container_of(chain_end_of(filter), struct fetch_state, end);
}

static void on_data(struct http_filter *filter, struct data_piece piece)
{
    struct exchange *exchange = filter->exchange;
    if (exchange->response.body.len + piece.bytes.len > RESPONSE_MAX)
        exchange_refusef(exchange, 502, "too_large", "The response is too large.");
    else
        buffer_add(&exchange->response.body, piece.bytes.data, piece.bytes.len);
}

static void on_end(struct http_filter *filter)
{
    exchange_close(filter->exchange);
    state_of(filter)->handler(&filter->exchange->response, NULL, state_of(filter)->context);
}

static void on_refused(struct http_filter *filter, const struct refusal *refusal)
{
    state_of(filter)->handler(NULL, refusal->sentence, state_of(filter)->context);
}

static void on_close(struct http_filter *filter)
{
    event_free(state_of(filter)->deadline);
}

static void on_deadline(_unused_ int fd, _unused_ short what, void *context)
{
    struct exchange *exchange = context;
    exchange_refusef(exchange, 504, "timeout", "%s did not answer for %d seconds.",
                     exchange->route.host, FETCH_SECONDS);
}

struct http_message fetch_request_new(const char *url)
{
    struct http_message request = {xstrdup("POST"), xstrdup(url), .is_whole = true};
    admission_split_url(&request, &(bool){0}, &(const struct refusal *){0});
    fields_set(&request.headers, "User-Agent", "credtrace/" CREDTRACE_VERSION);
    return request;
}

void fetch_start(struct broker_session *session, const char *url, struct http_message *request,
                 fetch_handler *handler, void *context)
{
    static const struct filter_type type = {
        .size = sizeof(struct fetch_state),
        .response = {.data = on_data, .end = on_end},
        .refused = on_refused,
        .close = on_close,
    };

    struct route route = {.tls = text_starts_with(url, "https://")};
    _cleanup_free_ char *host = route.host = host_split(url, &route.port);
    route.port = route.port ?: route.tls ? 443 : 80;
    struct http_filter *filter = exchange_new(session, &type, &route);
    struct fetch_state *state = state_of(filter);
    state->handler = handler;
    state->context = context;
    state->deadline = require_memory(evtimer_new(session->events, on_deadline, filter->exchange));
    evtimer_add(state->deadline, &(struct timeval){.tv_sec = FETCH_SECONDS});

    filter->exchange->request = *request;
    *request = (struct http_message){0};
    filter_pass_head(filter, FLOW_REQUEST);
    chain_end_receive_end(&state->end, NULL);
}
