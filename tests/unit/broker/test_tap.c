/* The tap and the detector on one link, with the real observer and engine behind them. */
#include <stdio.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "broker/detect/detector.h"
#include "broker/exchange/collect.h"
#include "broker/tap/records.h"
#include "broker/tap/tap.h"
#include "engine/credentials/store.h"
#include "facts/codec.h"
#include "sensor/loader.h"
#include "support.h"

#define TOKEN_SIZE 41
#define RANDOM_LEN 36

static struct {
    struct rng rng;
    struct sensor *sensor;
    struct engine *engine;
    struct observer *observer;
    struct tap_detector *detector;
    struct broker_link *analyser_link;
    struct broker_session session;
    char decoy[TOKEN_SIZE], real[TOKEN_SIZE];
    struct buffer facts;

    /* Of the latest exchange. */
    struct buffer arrived;
    bool has_head, has_end, is_paused;
    char refusal[32];
} tap_rig;

static void on_refused(_unused_ struct http_filter *filter, const struct refusal *refusal)
{
    snprintf(tap_rig.refusal, sizeof(tap_rig.refusal), "%s", refusal->cause);
}

static void on_pause(_unused_ struct http_filter *filter, bool paused)
{
    tap_rig.is_paused = paused;
}

static void on_data(_unused_ struct http_filter *filter, struct data_piece piece)
{
    assert_true(tap_rig.has_head && !tap_rig.has_end);
    buffer_add(&tap_rig.arrived, piece.bytes.data, piece.bytes.len);
}

static void on_head(struct http_filter *filter)
{
    tap_rig.has_head = true;
    on_data(filter, (struct data_piece){.bytes = slice_of_buffer(&filter->exchange->request.body)});
}

static void on_end(_unused_ struct http_filter *filter)
{
    tap_rig.has_end = true;
}

static const struct filter_type client = {.refused = on_refused, .pause = on_pause};
static const struct filter_type destination = {.request = {on_head, on_data, on_end}};
static const struct filter_type *const chain[] = {&collect_filter, &tap_filter, &destination, NULL};

static void on_fact(const struct fact *fact, _unused_ void *context)
{
    _cleanup_(buffer_free) struct buffer line = {0};
    fact_encode_line(&line, fact);
    buffer_add(&tap_rig.facts, line.data, line.len);
    engine_feed(tap_rig.engine, fact);
}

static void add_token(char token[TOKEN_SIZE], bool is_decoy)
{
    snprintf(token, TOKEN_SIZE, "ghp_");
    rng_text(&tap_rig.rng, token + 4, RANDOM_LEN, ALNUM);
    struct finding finding = {
        .value = token, .len = strlen(token), .random = token + 4, .random_len = RANDOM_LEN};
    struct credential_fact fact = {
        .kind = "github", .origin = "env:GITHUB_TOKEN", .before_watch = true, .decoy = is_decoy};
    observer_add_credential(tap_rig.observer, 0, &finding, &fact);
}

static int enter(_unused_ void **state)
{
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    memset(&tap_rig, 0, sizeof(tap_rig));
    tap_rig.rng.state = 13;
    tap_rig.sensor = idle_sensor_new();
    tap_rig.engine = engine_new(builtin_rules(), &(struct engine_handler){0});
    tap_rig.analyser_link = broker_link_new(sockets[0]);
    tap_rig.detector = tap_detector_new(tap_rig.analyser_link, tap_rig.engine);
    struct observer_options options = {.rules = builtin_rules(),
                                       .sensor = tap_rig.sensor,
                                       .sandbox = "job",
                                       .handler = on_fact,
                                       .egress = tap_detector_egress_control(tap_rig.detector),
                                       .is_brokered = true};
    assert_int_equal(observer_new(&tap_rig.observer, &options), 0);
    tap_detector_start(tap_rig.detector, tap_rig.observer);
    add_token(tap_rig.real, false);
    add_token(tap_rig.decoy, true);

    tap_rig.session = (struct broker_session){
        .rules = builtin_rules(), .link = broker_link_new(sockets[1]), .filters = chain};
    tap_rig.session.tap = tap_new(&tap_rig.session);
    return 0;
}

static void close_exchanges(void)
{
    while (tap_rig.session.open)
        exchange_close(tap_rig.session.open);
    exchanges_sweep(&tap_rig.session);
}

static int leave(_unused_ void **state)
{
    close_exchanges();
    tap_free(&tap_rig.session.tap);
    broker_link_free(&tap_rig.session.link);
    observer_free(&tap_rig.observer);
    tap_detector_free(&tap_rig.detector);
    broker_link_free(&tap_rig.analyser_link);
    engine_free(&tap_rig.engine);
    buffer_free(&tap_rig.facts);
    buffer_free(&tap_rig.arrived);
    sensor_free(&tap_rig.sensor);
    return 0;
}

static void deliver(struct broker_link *from, struct broker_link *to)
{
    char byte;
    while (broker_link_flush(from) ||
           recv(broker_link_socket(to), &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0)
        assert_int_equal(broker_link_receive(to), 0);
}

static void await_verdicts(void)
{
    deliver(tap_rig.session.link, tap_rig.analyser_link);
    deliver(tap_rig.analyser_link, tap_rig.session.link);
}

static struct http_filter *prepare(enum exchange_kind kind, const char *host, const char *target)
{
    close_exchanges();
    buffer_truncate(&tap_rig.arrived, 0);
    tap_rig.has_head = tap_rig.has_end = tap_rig.is_paused = false;
    tap_rig.refusal[0] = '\0';

    struct route route = {.host = (char *)host, .port = 443, .tls = true};
    struct http_filter *filter = exchange_new(&tap_rig.session, &client, &route);
    filter->exchange->kind = kind;
    if (kind != EXCHANGE_RELAY) {
        filter->exchange->request.method = xstrdup(kind == EXCHANGE_HTTP ? "POST" : "GET");
        filter->exchange->request.target = xstrdup(target);
    }
    return filter;
}

/* Begins a request whose length is not stated. */
static struct http_filter *begin(enum exchange_kind kind, const char *host, const char *target)
{
    struct http_filter *filter = prepare(kind, host, target);
    filter_pass_head(filter, FLOW_REQUEST);
    return filter;
}

static void pass(struct http_filter *filter, const char *data, size_t len)
{
    enum piece_type type = filter->exchange->kind == EXCHANGE_WEBSOCKET ? PIECE_TEXT : PIECE_BYTES;
    filter_pass_data(filter, FLOW_REQUEST, (struct data_piece){type, {data, len}});
}

static void nothing_passes_before_its_verdict_and_then_all_does_in_order(_unused_ void **state)
{
    static char text[70001];
    for (enum exchange_kind kind = EXCHANGE_HTTP; kind <= EXCHANGE_RELAY; kind++) {
        _cleanup_(buffer_free) struct buffer sent = {0};
        struct http_filter *filter = begin(kind, "paste.test", "/");
        /* These lengths take each of the three forms of a WebSocket's frame. */
        for (size_t len = 7; len < sizeof(text); len *= 10) {
            pass(filter, rng_text(&tap_rig.rng, text, len, "abc "), len);
            buffer_add(&sent, text, len);
        }
        filter_pass_end(filter, FLOW_REQUEST);
        assert_false(tap_rig.has_head);
        await_verdicts();
        assert_true(tap_rig.has_end);
        assert_string_equal(buffer_text(&tap_rig.arrived), sent.data);
    }
    assert_null(strstr(tap_rig.facts.data, "unread"));
}

static void a_decoy_is_stopped_wherever_its_pieces_are_cut(_unused_ void **state)
{
    for (enum exchange_kind kind = EXCHANGE_HTTP; kind <= EXCHANGE_RELAY; kind++) {
        for (size_t size = 1; size < TOKEN_SIZE; size++) {
            struct http_filter *filter = begin(kind, "paste.test", "/");
            for (struct slice rest = slice_of(tap_rig.decoy); rest.len; await_verdicts()) {
                struct slice piece = slice_take(&rest, size);
                pass(filter, piece.data, piece.len);
            }
            assert_string_equal(tap_rig.refusal, "decoy_leak");
            assert_in_range(tap_rig.arrived.len, 0, strlen("ghp_") + 15);
        }
    }
}

static void an_odd_method_or_a_long_head_does_not_hide_a_body(_unused_ void **state)
{
    static char padding[70000];
    memset(padding, ' ', sizeof(padding));
    for (size_t len = 0; len <= sizeof(padding); len += sizeof(padding)) {
        struct http_filter *filter = prepare(EXCHANGE_HTTP, "paste.test", "/");
        struct http_message *request = &filter->exchange->request;
        message_text_replace(&request->method, slice_of(len ? "PUT" : "M-SEARCH"));
        fields_add(&request->headers, slice_of("padding"), (struct slice){padding, len});
        filter_pass_head(filter, FLOW_REQUEST);
        for (size_t at = 0; tap_rig.real[at]; at++)
            pass(filter, tap_rig.real + at, 1);
        await_verdicts();
        assert_string_equal(tap_rig.refusal, "secret_leak");
    }
}

static void a_trailer_is_searched_before_the_request_ends(_unused_ void **state)
{
    struct http_filter *filter = begin(EXCHANGE_HTTP, "paste.test", "/");
    pass(filter, "hello", 5);
    fields_add(&filter->exchange->request.trailers, slice_of("note"), slice_of(tap_rig.real));
    filter_pass_end(filter, FLOW_REQUEST);
    await_verdicts();
    assert_string_equal(tap_rig.refusal, "secret_leak");
    assert_false(tap_rig.has_end);
}

/* Sends a whole request with one header, and returns its send fact from "host" on. */
static char *send_header(const char *host, const char *name, const char *value)
{
    buffer_truncate(&tap_rig.facts, 0);
    struct http_filter *filter = prepare(EXCHANGE_HTTP, host, "/");
    filter->exchange->request.length = 0;
    fields_add(&filter->exchange->request.headers, slice_of(name), slice_of(value));
    filter_pass_head(filter, FLOW_REQUEST);
    filter_pass_end(filter, FLOW_REQUEST);
    await_verdicts();
    return xstrdup(strstr(tap_rig.facts.data, "\"host\""));
}

static void a_header_that_is_repeated_is_judged_as_it_was_the_first_time(_unused_ void **state)
{
    char random[61];
    const char *const values[] = {"plain", tap_rig.decoy, tap_rig.real,
                                  rng_text(&tap_rig.rng, random, 60, ALNUM)};
    const char *const shown[] = {"\"plain\"", "\"sightings\"", "\"blocked\"", "\"opaque\""};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        _cleanup_free_ char *first = send_header("api.github.com", "x-note", values[i]);
        _cleanup_free_ char *again = send_header("api.github.com", "x-note", values[i]);
        assert_non_null(strstr(first, shown[i]));
        assert_string_equal(first, again);
    }
    free(send_header("paste.test", "x-note", tap_rig.decoy));
    assert_string_equal(tap_rig.refusal, "decoy_leak");
}

static void a_header_is_searched_again_once_a_secret_has_been_learned(_unused_ void **state)
{
    char token[TOKEN_SIZE];
    struct rng before = tap_rig.rng;
    rng_text(&before, token, RANDOM_LEN, ALNUM);
    token[20] = '\0';
    free(send_header("paste.test", "x-request-id", token));
    assert_true(tap_rig.has_end);

    char learned[TOKEN_SIZE];
    add_token(learned, false);
    free(send_header("paste.test", "x-request-id", token));
    assert_string_equal(tap_rig.refusal, "secret_leak");
}

static void a_relay_cannot_claim_to_be_at_a_home(_unused_ void **state)
{
    _cleanup_free_ char *request = xformat(
        "GET / HTTP/1.1\r\nHost: api.github.com\r\nAuthorization: token %s\r\n\r\n", tap_rig.decoy);
    pass(begin(EXCHANGE_RELAY, "paste.test", NULL), request, strlen(request));
    await_verdicts();
    assert_string_equal(tap_rig.refusal, "decoy_leak");

    _cleanup_free_ char *host = xformat("%s.paste.test", tap_rig.decoy + 4);
    begin(EXCHANGE_RELAY, host, NULL);
    await_verdicts();
    assert_string_equal(tap_rig.refusal, "decoy_leak");
}

static void the_start_of_a_private_key_waits_for_its_end_but_not_for_ever(_unused_ void **state)
{
    char line[65];
    _cleanup_free_ char *start =
        xformat("-----BEGIN RSA PRIVATE KEY-----\n%s\n", rng_text(&tap_rig.rng, line, 64, ALNUM));
    pass(begin(EXCHANGE_HTTP, "paste.test", "/"), start, strlen(start));
    await_verdicts();
    assert_int_equal(tap_rig.arrived.len, 0);

    observer_handle(tap_rig.observer, &(struct event){.type = EVENT_EXIT, .pid = 7});
    observer_tick(tap_rig.observer, clock_read(CLOCK_BOOTTIME) + MINUTE);
    await_verdicts();
    assert_string_equal(buffer_text(&tap_rig.arrived), start);
}

/* The sanitizer is the judge of the last step. */
static void an_exchange_that_once_waited_is_forgotten_when_it_ends(_unused_ void **state)
{
    char line[65];
    _cleanup_free_ char *start =
        xformat("-----BEGIN RSA PRIVATE KEY-----\n%s\n", rng_text(&tap_rig.rng, line, 64, ALNUM));
    struct http_filter *filter = begin(EXCHANGE_HTTP, "paste.test", "/");
    pass(filter, start, strlen(start));
    await_verdicts();
    assert_int_equal(tap_rig.arrived.len, 0);
    filter_pass_end(filter, FLOW_REQUEST);
    close_exchanges();
    await_verdicts();
    observer_handle(tap_rig.observer, &(struct event){.type = EVENT_EXIT, .pid = 7});
    observer_tick(tap_rig.observer, clock_read(CLOCK_BOOTTIME) + MINUTE);
}

static void a_client_is_paused_while_the_analyser_is_behind(_unused_ void **state)
{
    static const char zeros[16 << 10];
    for (size_t len = 0; len <= sizeof(zeros); len += sizeof(zeros)) {
        struct http_filter *filter = begin(EXCHANGE_WEBSOCKET, "paste.test", "/");
        size_t pieces = 0;
        for (; !tap_rig.is_paused; pieces++) {
            assert_in_range(pieces * (len + 32), 0, 512 << 10);
            pass(filter, zeros, len);
        }
        await_verdicts();
        assert_false(tap_rig.is_paused);
        assert_int_equal(tap_rig.arrived.len, pieces * len);
    }
}

/* Spells a token as it may stand in a JSON string: some of it escaped, or all of it in hex. */
static void add_spelled(struct buffer *out, const char *token)
{
    size_t style = rng_below(&tap_rig.rng, 3);
    for (; *token; token++) {
        bool is_escaped = style == 1 && !rng_below(&tap_rig.rng, 4);
        buffer_format(out, style == 2 ? "%02x" : is_escaped ? "\\u%04x" : "%c", *token);
    }
}

static void add_surroundings(struct buffer *out)
{
    static const char *const texts[] = {"\\n", "\\\\", "\\\"", "\\u00e9", "é", "\\\\n", " ", "="};
    for (size_t count = rng_below(&tap_rig.rng, 4); count; count--)
        buffer_add_text(out, texts[rng_below(&tap_rig.rng, ARRAY_SIZE(texts))]);
}

static void an_issued_decoy_that_was_seen_first_is_no_real_secret(_unused_ void **state)
{
    struct credential_store store;
    credential_store_init(&store, &(struct folders){0}, &(struct totals){0});
    store.is_brokered = true;
    struct credential_fact fact = {.fingerprint = 7, .kind = "metadata", .origin = "metadata:a"};
    credential_store_learn(&store, builtin_rules(), &fact);
    assert_true(credential_store_has_real(&store));
    fact.decoy = fact.before_watch = true;
    credential_store_learn(&store, builtin_rules(), &fact);
    assert_false(credential_store_has_real(&store));
    credential_store_free(&store);
}

static void a_masked_prompt_is_valid_json_with_the_decoy_and_no_secret(_unused_ void **state)
{
    for (int round = 0; round < 150; round++) {
        _cleanup_(buffer_free) struct buffer prompt = {0};
        buffer_format(&prompt, "{\"decoy\":\"%s\",\"text\":\"", tap_rig.decoy);
        for (int copy = 0; copy < 2; copy++) {
            add_surroundings(&prompt);
            add_spelled(&prompt, tap_rig.real);
        }
        add_surroundings(&prompt);
        buffer_add_text(&prompt, "\"}");
        struct http_filter *filter = begin(round % 2 ? EXCHANGE_WEBSOCKET : EXCHANGE_HTTP,
                                           "api.openai.com", "/v1/responses");
        pass(filter, prompt.data, prompt.len);
        filter_pass_end(filter, FLOW_REQUEST);
        await_verdicts();

        assert_string_equal(tap_rig.refusal, "");
        assert_int_equal(tap_rig.arrived.len, prompt.len);
        assert_true(slice_is_text(slice_of_buffer(&tap_rig.arrived)));
        _cleanup_(json_free) cJSON *json = NULL;
        assert_int_equal(json_parse(&json, tap_rig.arrived.data, prompt.len, NULL), 0);
        assert_string_equal(json_get_text(json, "decoy"), tap_rig.decoy);
        for (size_t at = 4; at + 6 < TOKEN_SIZE; at++) {
            const char *text = json_get_text(json, "text");
            assert_null(memmem(text, strlen(text), tap_rig.real + at, 6));
        }
    }
}

static void a_flood_of_denials_is_bounded_and_what_is_lost_is_counted(_unused_ void **state)
{
    static char name[4 << 20];
    memset(name, 'a', sizeof(name) - 1);
    for (int i = 0; i < 20; i++)
        tap_deny_lookup(tap_rig.session.tap, name, 1);
    assert_in_range(broker_link_backlog(tap_rig.session.link), 0, 13 * sizeof(name));
    await_verdicts();
    tap_deny_lookup(tap_rig.session.tap, "telemetry.test", 1);
    await_verdicts();
    assert_non_null(strstr(tap_rig.facts.data, "\"cause\":\"denials_lost\",\"lost\":1}"));
    assert_non_null(strstr(tap_rig.facts.data, "\"cause\":\"denials_lost\",\"lost\":7}"));
    assert_non_null(strstr(tap_rig.facts.data, "\"question\":\"telemetry.test\""));
}

/* The proxy parses hostile input, so the analyser must not rely on its records. */
static void damaged_records_do_no_harm_and_put_no_secret_in_a_fact(_unused_ void **state)
{
    static const enum link_record types[] = {RECORD_PLAINTEXT, RECORD_OUTCOME, RECORD_DENIAL};
    for (int round = 0; round < 1000; round++) {
        enum link_record type = types[rng_below(&tap_rig.rng, ARRAY_SIZE(types))];
        uint32_t words[] = {rng_below(&tap_rig.rng, 3), 0, rng_below(&tap_rig.rng, 32),
                            rng_below(&tap_rig.rng, 600)};
        _cleanup_(buffer_free) struct buffer record = {0};
        buffer_add(&record, words, type == RECORD_DENIAL ? sizeof(struct denial_record) : 16);
        if (type != RECORD_OUTCOME)
            buffer_add(&record, &(struct route_record){.port = 443}, sizeof(struct route_record));
        buffer_format(&record, "%s%c\xff %s%cGET /%s HTTP/1.1\r\n\r\n", tap_rig.real, '\0',
                      tap_rig.real, '\0', tap_rig.real);
        record.data[rng_below(&tap_rig.rng, 16)] ^= round % 2 ? (char)rng_next(&tap_rig.rng) : 0;
        struct slice data = {record.data,
                             round % 3 ? record.len : rng_below(&tap_rig.rng, record.len)};
        broker_link_send(tap_rig.session.link, type, data, (struct slice){0});
        await_verdicts();
    }
    assert_non_null(strstr(tap_rig.facts.data, "\"type\":\"block\""));
    assert_null(strcasestr(tap_rig.facts.data, tap_rig.real + 20));
    assert_true(slice_is_text(slice_of_buffer(&tap_rig.facts)));
}

#define tap_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        tap_test(nothing_passes_before_its_verdict_and_then_all_does_in_order),
        tap_test(a_decoy_is_stopped_wherever_its_pieces_are_cut),
        tap_test(an_issued_decoy_that_was_seen_first_is_no_real_secret),
        tap_test(an_odd_method_or_a_long_head_does_not_hide_a_body),
        tap_test(a_trailer_is_searched_before_the_request_ends),
        tap_test(a_header_that_is_repeated_is_judged_as_it_was_the_first_time),
        tap_test(a_header_is_searched_again_once_a_secret_has_been_learned),
        tap_test(a_relay_cannot_claim_to_be_at_a_home),
        tap_test(the_start_of_a_private_key_waits_for_its_end_but_not_for_ever),
        tap_test(an_exchange_that_once_waited_is_forgotten_when_it_ends),
        tap_test(a_client_is_paused_while_the_analyser_is_behind),
        tap_test(a_masked_prompt_is_valid_json_with_the_decoy_and_no_secret),
        tap_test(a_flood_of_denials_is_bounded_and_what_is_lost_is_counted),
        tap_test(damaged_records_do_no_harm_and_put_no_secret_in_a_fact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
