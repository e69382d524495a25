#include "broker/auth_chain.h"

#include <event2/event.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/socket.h>

#include "broker/auth/auth.h"
#include "broker/auth/document.h"
#include "broker/decoy/make.h"
#include "broker/exchange/collect.h"
#include "support.h"

struct played_client {
    struct http_filter filter;
    struct auth_call *call;
};

static struct strings texts;

static const char *format_text(const char *format, va_list arguments) _printf_(1, 0);
static const char *format_text(const char *format, va_list arguments)
{
    char **text = array_push(&texts);
    assert_true(vasprintf(text, format, arguments) >= 0);
    return *text;
}

#define FORMATTED(format)                                   \
    ({                                                      \
        va_list arguments;                                  \
        va_start(arguments, format);                        \
        const char *text_ = format_text(format, arguments); \
        va_end(arguments);                                  \
        text_;                                              \
    })

const char *auth_text(const char *format, ...)
{
    return FORMATTED(format);
}

const char *auth_base64(const char *text)
{
    _cleanup_(buffer_free) struct buffer out = {0};
    base64_encode(slice_of(text), &out);
    return auth_text("%s", out.data);
}

const char *auth_percent(const char *text)
{
    _cleanup_(buffer_free) struct buffer out = {0};
    percent_encode(slice_of(text), "", &out);
    return auth_text("%s", out.data);
}

static struct auth_call *call_of(const struct http_filter *filter)
{
    return container_of(filter->exchange->filters[0], struct played_client, filter)->call;
}

static void write_fields(struct buffer *out, const struct http_fields *fields)
{
    array_each(field, fields)
        buffer_format(out, "%s: %s\n", field->name, field->value);
}

static void client_head(struct http_filter *filter)
{
    const struct http_message *response = &filter->exchange->response;
    buffer_format(&call_of(filter)->head, "%d\n", response->status);
    write_fields(&call_of(filter)->head, &response->headers);
    call_of(filter)->length = response->length;
}

static void client_data(struct http_filter *filter, struct data_piece piece)
{
    struct auth_call *call = call_of(filter);
    assert_true(call->head.len);
    buffer_add(&call->body, piece.bytes.data, piece.bytes.len);
    if (call->room && call->body.len >= call->room && !call->is_full) {
        call->is_full = true;
        exchange_pause(filter->exchange, FLOW_RESPONSE);
    }
}

static void client_end(struct http_filter *filter)
{
    struct auth_call *call = call_of(filter);
    if (call->length != LENGTH_UNKNOWN && strcmp(filter->exchange->request.method, "HEAD") != 0)
        assert_int_equal(call->length, call->body.len);
    write_fields(&call->trailers, &filter->exchange->response.trailers);
    call->response_ended = true;
    exchange_close(filter->exchange);
}

static void client_refused(struct http_filter *filter, const struct refusal *refusal)
{
    call_of(filter)->refusal = refusal->status;
}

static void destination_data(struct http_filter *filter, struct data_piece piece)
{
    buffer_add(&call_of(filter)->sent, piece.bytes.data, piece.bytes.len);
}

static void destination_head(struct http_filter *filter)
{
    const struct http_message *request = &filter->exchange->request;
    struct buffer *sent = &call_of(filter)->sent;
    buffer_format(sent, "%s %s\n", request->method, request->target);
    write_fields(sent, &request->headers);
    buffer_add_char(sent, '\n');
    buffer_add(sent, request->body.data, request->body.len);
}

static void destination_end(struct http_filter *filter)
{
    call_of(filter)->request_ended = true;
}

static void destination_pause(struct http_filter *filter, bool paused)
{
    call_of(filter)->is_paused = paused;
}

static const struct filter_type client = {
    .size = sizeof(struct played_client),
    .response = {client_head, client_data, client_end},
    .refused = client_refused,
};

static const struct filter_type destination = {
    .request = {destination_head, destination_data, destination_end},
    .pause = destination_pause,
};

static void on_issued(struct slice record, void *context)
{
    struct brokered *token = brokered_parse(record);
    assert_non_null(token);
    keyring_add(context, token);
}

int auth_chain_open(void **state)
{
    static const struct filter_type *const filters[] = {&collect_filter,
                                                        &identify_filter,
                                                        &attach_filter,
                                                        &scrub_filter,
                                                        &issue_filter,
                                                        &destination,
                                                        NULL};
    int pair[2];
    if (sodium_init() < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
        return -1;
    struct auth_chain *chain = *state = xalloc(sizeof(*chain));
    chain->session = (struct broker_session){.events = event_base_new(),
                                             .rules = builtin_rules(),
                                             .link = broker_link_new(pair[0]),
                                             .filters = filters};
    chain->session.auth = auth_state_new(&chain->session);
    chain->analyser = broker_link_new(pair[1]);
    broker_link_handle(chain->analyser, RECORD_ISSUED, on_issued, &chain->reported);
    return 0;
}

int auth_chain_close(void **state)
{
    struct auth_chain *chain = *state;
    exchanges_refuse_all(&chain->session, &(struct refusal){.status = 503});
    exchanges_sweep(&chain->session);
    assert_int_equal(chain->session.collected, 0);
    array_each(call, &chain->calls) {
        buffer_free(&(*call)->sent);
        buffer_free(&(*call)->head);
        buffer_free(&(*call)->body);
        buffer_free(&(*call)->trailers);
        free(*call);
    }
    array_free(&chain->calls);
    auth_state_free(&chain->session.auth);
    keyring_free(&chain->session.keyring);
    keyring_free(&chain->reported);
    broker_link_free(&chain->session.link);
    broker_link_free(&chain->analyser);
    event_base_free(chain->session.events);
    free(chain);
    strings_free(&texts);
    return 0;
}

static void add_words(struct strings *words, const char *list)
{
    for (struct slice rest = slice_of(list); rest.len;) {
        struct slice word = slice_cut(&rest, ' ');
        *array_push(words) = xmemdup(word.data, word.len);
    }
}

struct brokered *auth_chain_add(struct auth_chain *chain, const char *kind, const char *real,
                                const char *homes, const char *places)
{
    const struct credential_kind *known = rules_kind(builtin_rules(), kind);
    struct brokered *credential = xalloc(sizeof(*credential));
    *credential = (struct brokered){.decoy = decoy_make(builtin_rules(), slice_of(real)),
                                    .real = xstrdup(real),
                                    .kind = xstrdup(kind),
                                    .origin = xstrdup("file:~/login"),
                                    .signs = known->signs};
    add_words(&credential->homes, homes);
    add_words(&credential->places, places ?: "");
    for (size_t i = 0; !places && i < known->places.count; i++)
        strings_add(&credential->places, known->places.items[i]);
    return keyring_add(&chain->session.keyring, credential);
}

void auth_chain_turn(struct auth_chain *chain, bool waits)
{
    event_base_loop(chain->session.events, EVLOOP_ONCE | (waits ? 0 : EVLOOP_NONBLOCK));
    exchanges_sweep(&chain->session);
    broker_link_flush(chain->session.link);
    assert_int_equal(broker_link_receive(chain->analyser), 0);
}

/* Leaves the body in text. */
static void read_fields(struct slice *text, struct http_fields *fields)
{
    for (struct slice line; (line = slice_cut(text, '\n')).len;) {
        struct slice name = slice_cut_at(&line, ": ");
        fields_add(fields, name, line);
    }
}

struct auth_call *auth_call(struct auth_chain *chain, const char *format, ...)
{
    struct slice text = slice_of(FORMATTED(format)), url = slice_cut(&text, '\n');
    struct slice method = slice_cut(&url, ' ');
    struct route route = {.tls = slice_is(slice_cut_at(&url, "://"), "https")};
    struct slice authority = slice_take(&url, slice_span_not(url, "/"));
    char *authority_text = xmemdup(authority.data, authority.len);
    _cleanup_free_ char *host = route.host = host_split(authority_text, &route.port);
    route.port = route.port ?: route.tls ? 443 : 80;

    struct http_filter *filter = exchange_new(&chain->session, &client, &route);
    struct auth_call *call = *array_push(&chain->calls) = xalloc(sizeof(*call));
    container_of(filter, struct played_client, filter)->call = call;
    call->exchange = filter->exchange;
    struct http_message *request = &filter->exchange->request;
    request->method = xmemdup(method.data, method.len);
    request->target = xmemdup(url.data, url.len);
    request->authority = authority_text;
    read_fields(&text, &request->headers);
    if (!fields_get(&request->headers, "transfer-encoding"))
        request->length = (int64_t)text.len;
    fields_remove(&request->headers, "transfer-encoding");

    filter_pass_head(filter, FLOW_REQUEST);
    /* The first pieces are small, so that they divide whatever the body starts with. */
    for (size_t size = 1; text.len; size += size / 2 + 1)
        filter_pass_data(filter, FLOW_REQUEST,
                         (struct data_piece){PIECE_BYTES, slice_take(&text, size)});
    filter_pass_end(filter, FLOW_REQUEST);
    return call;
}

static struct http_filter *destination_of(const struct auth_call *call)
{
    return call->exchange->filters[call->exchange->filter_count - 1];
}

void auth_answer_head(struct auth_call *call, const char *head, int64_t length)
{
    struct http_message *response = &call->exchange->response;
    struct slice text = slice_of(head);
    response->status = (int)strtol(slice_cut(&text, '\n').data, NULL, 10);
    response->length = length;
    read_fields(&text, &response->headers);
    filter_pass_head(destination_of(call), FLOW_RESPONSE);
}

void auth_answer_data(struct auth_call *call, struct slice bytes)
{
    filter_pass_data(destination_of(call), FLOW_RESPONSE, (struct data_piece){PIECE_BYTES, bytes});
}

void auth_answer_end(struct auth_call *call)
{
    filter_pass_end(destination_of(call), FLOW_RESPONSE);
}

void auth_answer(struct auth_call *call, const char *format, ...)
{
    const char *text = FORMATTED(format);
    struct slice body = slice_of(text);
    slice_cut_at(&body, "\n\n");
    auth_answer_head(call, text, (int64_t)body.len);
    auth_answer_data(call, body);
    auth_answer_end(call);
}
