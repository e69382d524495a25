#include "support.h"

#include "base/clock.h"
#include "base/text.h"
#include "broker/exchange/collect.h"
#include "broker/exchange/refusal.h"
#include "broker/grants/grants.h"
#include "broker/grants/reach.h"
#include "grants_rig.h"

char *with_double_quotes(const char *text)
{
    char *copy = xstrdup(text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

static struct grants_rig *rig_of(const struct http_filter *filter)
{
    return container_of(filter->exchange->session, struct grants_rig, session);
}

static void on_refused(struct http_filter *filter, const struct refusal *refusal)
{
    message_free(&rig_of(filter)->answer);
    refusal_write_response(filter->exchange, refusal, &rig_of(filter)->answer);
}

static void on_head(struct http_filter *filter)
{
    rig_of(filter)->arrivals++;
}

static void on_data(struct http_filter *filter, _unused_ struct data_piece piece)
{
    rig_of(filter)->arrivals++;
}

static const struct filter_type client = {.refused = on_refused};
static const struct filter_type destination = {.request = {.head = on_head, .data = on_data}};
static const struct filter_type *const chain[] = {&collect_filter, &grants_filter, &destination,
                                                  NULL};

struct grants_rig *grants_rig_new(const char *grants)
{
    struct grants_rig *rig = xalloc(sizeof(*rig));
    _cleanup_free_ char *file = xformat("{'version': 1, 'grants': [%s]}", grants);
    _cleanup_free_ char *json = xstrdup(rules_profile(grants)) ?: with_double_quotes(file);
    assert_int_equal(rules_new(&rig->rules), 0);
    assert_int_equal(rules_add_text(rig->rules, "grants.json", json, strlen(json)), 0);
    assert_int_equal(rules_finish(rig->rules), 0);
    rig->session = (struct broker_session){
        .rules = rig->rules, .filters = chain, .started = clock_read(CLOCK_BOOTTIME)};
    rig->session.quotas = quotas_new(&rig->session);
    return rig;
}

void grants_rig_free(struct grants_rig **rig)
{
    struct grants_rig *taken = take_ptr(*rig);
    while (taken->session.open)
        exchange_close(taken->session.open);
    exchanges_sweep(&taken->session);
    quotas_free(&taken->session.quotas);
    keyring_free(&taken->session.keyring);
    message_free(&taken->answer);
    rules_free(&taken->rules);
    free(taken);
}

static char *take_word(struct slice *text, char separator)
{
    struct slice word = slice_cut(text, separator);
    return xmemdup(word.data, word.len);
}

struct brokered *grants_rig_hold(struct grants_rig *rig, const char *kind, const char *origin,
                                 const char *homes)
{
    struct brokered *credential = xalloc(sizeof(*credential));
    *credential = (struct brokered){
        .decoy = xstrdup(origin), .kind = xstrdup(kind), .origin = xstrdup(origin)};
    for (struct slice rest = slice_of(homes); rest.len;)
        *array_push(&credential->homes) = take_word(&rest, ' ');
    char home[] = "/home/dev", start[] = "/home/dev/project";
    grants_name_credential(rig->rules, &(struct folders){home, start},
                           &(struct strings){&credential->origin, 1, 0}, credential);
    return keyring_add(&rig->session.keyring, credential);
}

static struct exchange *begin(struct grants_rig *rig, struct slice line)
{
    _cleanup_free_ char *method = take_word(&line, ' ');
    _cleanup_free_ char *host = take_word(&line, '/');
    struct exchange *exchange =
        exchange_new(&rig->session, &client, &(struct route){.host = host, .port = 443})->exchange;
    exchange->kind = text_equal(method, "WS")      ? EXCHANGE_WEBSOCKET
                     : text_equal(method, "RELAY") ? EXCHANGE_RELAY
                                                   : EXCHANGE_HTTP;
    if (exchange->kind != EXCHANGE_RELAY) {
        exchange->request.method = xstrdup(exchange->kind == EXCHANGE_HTTP ? method : "GET");
        exchange->request.target = xformat("/%.*s", (int)line.len, line.data);
    }
    return exchange;
}

struct exchange *grants_rig_send(struct grants_rig *rig, struct scripted_request request)
{
    message_free(&rig->answer);
    struct exchange *exchange = begin(rig, slice_of(request.line));
    struct slice value = slice_of(request.header ?: ""), name = slice_cut_at(&value, ": ");
    if (name.len)
        fields_add(&exchange->request.headers, name, value);
    for (struct slice rest = slice_of(request.logins ?: ""); rest.len;)
        *array_push(&exchange->logins) = keyring_find(&rig->session.keyring, slice_cut(&rest, ' '));

    exchange->request.length = (int64_t)strlen(request.body ?: "");
    filter_pass_head(exchange->filters[0], FLOW_REQUEST);
    if (request.body)
        grants_rig_send_piece(exchange, PIECE_BYTES, request.body);
    if (exchange->kind == EXCHANGE_HTTP)
        filter_pass_end(exchange->filters[0], FLOW_REQUEST);
    return exchange;
}

void grants_rig_send_piece(struct exchange *exchange, enum piece_type type, const char *text)
{
    _cleanup_free_ char *bytes = with_double_quotes(text);
    filter_pass_data(exchange->filters[0], FLOW_REQUEST,
                     (struct data_piece){type, slice_of(bytes)});
}

static struct http_filter *last_filter(const struct exchange *exchange)
{
    return exchange->filters[exchange->filter_count - 1];
}

void grants_rig_respond(struct exchange *exchange, int status, const char *content_type)
{
    exchange->response.status = status;
    fields_set(&exchange->response.headers, "content-type", content_type);
    filter_pass_head(last_filter(exchange), FLOW_RESPONSE);
}

void grants_rig_respond_piece(struct exchange *exchange, enum piece_type type, const char *text)
{
    _cleanup_free_ char *bytes = with_double_quotes(text);
    filter_pass_data(last_filter(exchange), FLOW_RESPONSE,
                     (struct data_piece){type, slice_of(bytes)});
}

void grants_rig_end_response(struct exchange *exchange)
{
    filter_pass_end(last_filter(exchange), FLOW_RESPONSE);
}
