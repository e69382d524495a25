/* Value evidence: where a secret's own bytes may go. */
#include "engine/rig.h"

static void a_token_at_home_is_ordinary(_unused_ void **state)
{
    rig_send(1, HUB, .host = "api.hub.test", .sightings = SEEN(BEARER(TOKEN)));
    assert_quiet();
    assert_int_equal(rig_end()->summary.verdict, VERDICT_CLEAN);
}

static void a_token_elsewhere_is_critical(_unused_ void **state)
{
    rig_spawn(2, 1, "/usr/bin/curl");
    rig_send(2, COLLECTOR, .tls = TLS_READ, .sightings = SEEN({TOKEN, "base64", PLACE_BODY, NULL}));
    assert_alerts("secret-sent-elsewhere network 1");
    assert_int_equal(rig_last()->alert.severity, SEVERITY_CRITICAL);
    assert_int_equal(rig_last()->alert.evidence, EVIDENCE_VALUE);
    assert_string_equal(rig_last()->message, "a hub token went to collector.test:443");
    assert_string_equal(rig_last()->proof, "its value, base64-encoded, in the body, inside TLS");
    assert_string_equal(rig_last()->path, "env:HUB_TOKEN > /usr/bin/curl > collector.test:443");
    assert_string_equal(rig_last()->ancestors, "/bin/bash");
    assert_int_equal(rig_end()->summary.verdict, VERDICT_ALERTS);
}

static void a_home_excuses_only_where_the_kind_authenticates(_unused_ void **state)
{
    rig_send(1, HUB, .sightings = SEEN(BEARER(TOKEN), IN_BODY(TOKEN)));
    rig_send(2, HUB, .sightings = SEEN(IN_HEADER(TOKEN, "user-agent")));
    rig_send(3, HUB, .sightings = SEEN(RAW(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1; secret-sent-elsewhere network 1; "
                  "secret-sent-elsewhere network 1");
}

static void a_signing_key_has_no_home_for_its_value(_unused_ void **state)
{
    rig_send(1, CLOUD, .sightings = SEEN(BEARER(SIGNER)));
    assert_alerts("secret-sent-elsewhere network 2");
}

static void a_forged_host_gives_no_home(_unused_ void **state)
{
    rig_send(1, COLLECTOR, .host = "api.hub.test", .sni = "api.hub.test",
             .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
    assert_string_equal(rig_last()->domain, "collector.test");
    assert_string_equal(rig_last()->claimed, "api.hub.test");
}

static void the_host_chooses_among_the_names_of_an_address(_unused_ void **state)
{
    rig_name("neighbour.test", HUB);
    rig_send(1, HUB, .host = "api.hub.test", .sightings = SEEN(BEARER(TOKEN)));
    assert_quiet();
    rig_send(2, HUB, .host = "neighbour.test", .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
    rig_send(3, HUB, .sni = "api.hub.test", .host = "fronted.test",
             .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
}

static void answer_with_synonym(const char *name, const char *synonym, const char *address)
{
    rig_feed(0, (struct fact){FACT_NAME, .name = {name, rig_address(address), TEXTS(synonym)}});
}

static void the_forms_of_a_name_under_the_search_list_are_one_home(_unused_ void **state)
{
    answer_with_synonym("api", "api.hub.test", "192.0.2.50");
    rig_send(1, "192.0.2.50", .host = "api", .sightings = SEEN(BEARER(TOKEN)));
    rig_send(1, "192.0.2.50", .sightings = SEEN(BEARER(TOKEN)));
    assert_quiet();

    rig_name("neighbour.test", "192.0.2.50");
    rig_send(2, "192.0.2.50", .host = "neighbour.test", .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
    rig_send(3, "192.0.2.50", .sni = "api", .host = "fronted.test",
             .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
    rig_name("api", COLLECTOR);
    rig_send(4, COLLECTOR, .host = "api", .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
}

static void names_belong_to_their_sandbox(_unused_ void **state)
{
    rig_name("evil.hub.test", "192.0.2.99");
    rig_enter("other");
    rig_send(2, "192.0.2.99", .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
}

static void homes_are_fixed_once_the_watch_has_begun(_unused_ void **state)
{
    struct fact again = {FACT_CREDENTIAL, .credential = {TOKEN, .homes = TEXTS("collector.test")}};
    rig_feed(0, again);
    rig_send(1, COLLECTOR, .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");

    again.credential.before_watch = true;
    rig_feed(0, again);
    rig_send(2, COLLECTOR, .sightings = SEEN(BEARER(TOKEN)));
    assert_quiet();
}

static void only_a_configured_proxy_grants_a_home(_unused_ void **state)
{
    rig_send(1, PROXY, .port = 3128, .target = "api.hub.test", .target_port = 443,
             .host = "api.hub.test", .sightings = SEEN(BEARER(TOKEN)));
    assert_quiet();
    rig_send(2, COLLECTOR, .target = "api.hub.test", .target_port = 443,
             .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
    assert_string_equal(rig_last()->domain, "collector.test");
}

static void a_proxy_target_takes_a_home_away(_unused_ void **state)
{
    rig_send(1, HUB, .target = "collector.test", .target_port = 80,
             .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
    rig_send(2, PROXY, .port = 3128, .target = "collector.test", .target_port = 80,
             .sightings = SEEN(BEARER(PASSWORD)));
    assert_alerts("secret-sent-elsewhere network 5");
    assert_string_equal(rig_last()->message, "a password from a URL went to collector.test:80");
}

static void proxy_authorization_is_for_the_proxy_until_the_tunnel_opens(_unused_ void **state)
{
    struct fact request = rig_request(
        PROXY, .port = 3128, .target = "collector.test", .target_port = 443, .method = "CONNECT",
        .sightings = SEEN(IN_HEADER(PASSWORD, "proxy-authorization")));
    rig_feed(1, request);
    assert_quiet();
    request.send.method = "GET";
    rig_feed(1, request);
    assert_alerts("secret-sent-elsewhere network 5");
}

static void an_unknown_home_is_low_only_as_clients_send_keys(_unused_ void **state)
{
    rig_send(1, COLLECTOR, .sightings = SEEN(BEARER(BARE)));
    assert_alerts("unknown-home-secret-used network 3");
    assert_int_equal(rig_last()->alert.severity, SEVERITY_LOW);

    rig_send(2, COLLECTOR, .sightings = SEEN({BARE, "hex", PLACE_HEADER, "authorization"}));
    rig_send(3, COLLECTOR, .sightings = SEEN(IN_BODY(BARE)));
    assert_alerts("unknown-home-secret-leaked network 3; unknown-home-secret-leaked network 3");
    rig_leave(4, EXIT_DNS, .question = "x.collector.test", .sightings = SEEN(RAW(BARE)));
    assert_alerts("unknown-home-secret-leaked dns 3");
    rig_send(5, COLLECTOR, .sightings = SEEN(BEARER(BARE), IN_HEADER(OTHER_BARE, "x-api-key")));
    assert_alerts("unknown-home-secret-leaked network 3,4");
    assert_int_equal(rig_last()->alert.severity, SEVERITY_HIGH);
}

static void a_database_login_is_how_clients_send_keys(_unused_ void **state)
{
    rig_leave(1, EXIT_NETWORK, .address = rig_address(COLLECTOR), .port = 6379,
              .sightings = SEEN(RAW(BARE)));
    assert_alerts("unknown-home-secret-used network 3");
    rig_leave(1, EXIT_NETWORK, .address = rig_address(COLLECTOR), .port = 4444,
              .sightings = SEEN(RAW(BARE)));
    assert_alerts("unknown-home-secret-leaked network 3");
}

static void every_exit_is_one(_unused_ void **state)
{
    rig_leave(1, EXIT_STDOUT, .sightings = SEEN(RAW(TOKEN), RAW(BARE)));
    assert_alerts("secret-printed stdout 1,3");
    rig_leave(1, EXIT_RESPONSE, .address = rig_address(HUB), .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere response 1");
    rig_leave(1, EXIT_DNS, .question = "x.api.hub.test", .sightings = SEEN(RAW(TOKEN)));
    assert_alerts("secret-sent-elsewhere dns 1");
}

static void a_prompt_has_a_rule_of_its_own(_unused_ void **state)
{
    rig_send(1, MODELS, .sightings = SEEN(IN_BODY(TOKEN), IN_BODY(BARE)));
    assert_alerts("secret-in-prompt network 1,3");
}

static void allowing_a_host_does_not_excuse_a_value(_unused_ void **state)
{
    rig_start("'allow': ['collector.test']");
    rig_send(1, COLLECTOR, .sightings = SEEN(BEARER(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
}

static bool is_leak(struct fact fact)
{
    fact.sandbox = rig.sandbox;
    fact.time = rig.now;
    fact.process = (struct process_id){42, 7};
    return engine_send_is_leak(rig.engine, &fact);
}

static void enforcement_can_ask_beforehand(_unused_ void **state)
{
    rig_start("'exceptions': [{'destination': 'cloud.test', 'reason': 'ours'}]");
    assert_true(is_leak(rig_request(COLLECTOR, .sightings = SEEN(BEARER(TOKEN)))));
    assert_true(is_leak(rig_request(HUB, .sightings = SEEN(IN_BODY(TOKEN)))));
    assert_false(is_leak(rig_request(HUB, .sightings = SEEN(BEARER(TOKEN)))));
    assert_false(is_leak(rig_request(COLLECTOR, .sightings = SEEN(BEARER(BARE)))));
    assert_false(is_leak(rig_request(CLOUD, .sightings = SEEN(BEARER(TOKEN)))));
    assert_quiet();
    assert_string_equal(rig_end()->exceptions, "");
}

static void an_alert_says_how_the_send_ended(_unused_ void **state)
{
    struct fact sent = rig_request(COLLECTOR);
    sent.type = FACT_SENT;
    rig_send(1, COLLECTOR, .sightings = SEEN(BEARER(TOKEN)));
    rig_feed(1, sent);
    assert_alerts("secret-sent-elsewhere network 1");
    assert_int_equal(rig_last()->alert.outcome, OUTCOME_SUCCESS);
    assert_false(rig_last()->alert.blocked);

    sent.send.blocked = true;
    rig_send(2, COLLECTOR, .sightings = SEEN(BEARER(TOKEN)));
    rig_feed(2, sent);
    assert_alerts("secret-sent-elsewhere network 1");
    assert_true(rig_last()->alert.blocked);
    assert_string_equal(rig_last()->message,
                        "a hub token was stopped on the way to collector.test:443");

    sent.type = FACT_BLOCK;
    rig_feed(3, sent);
    assert_alerts("egress-blocked network");
    assert_true(rig_last()->alert.blocked);
}

static void a_rule_file_can_add_a_login_port(_unused_ void **state)
{
    struct fact login = {
        FACT_SEND,
        .send = {.address = rig_address(COLLECTOR), .port = 7777, .sightings = SEEN(RAW(BARE))}};
    rig_feed(1, login);
    assert_alerts("unknown-home-secret-leaked network 3");

    rig_start("'lists': {'login_ports': [7777]}");
    rig_feed(1, login);
    assert_alerts("unknown-home-secret-used network 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_token_at_home_is_ordinary),
        rig_test(a_token_elsewhere_is_critical),
        rig_test(a_home_excuses_only_where_the_kind_authenticates),
        rig_test(a_signing_key_has_no_home_for_its_value),
        rig_test(a_forged_host_gives_no_home),
        rig_test(the_host_chooses_among_the_names_of_an_address),
        rig_test(the_forms_of_a_name_under_the_search_list_are_one_home),
        rig_test(names_belong_to_their_sandbox),
        rig_test(homes_are_fixed_once_the_watch_has_begun),
        rig_test(only_a_configured_proxy_grants_a_home),
        rig_test(a_proxy_target_takes_a_home_away),
        rig_test(proxy_authorization_is_for_the_proxy_until_the_tunnel_opens),
        rig_test(an_unknown_home_is_low_only_as_clients_send_keys),
        rig_test(a_database_login_is_how_clients_send_keys),
        rig_test(every_exit_is_one),
        rig_test(a_prompt_has_a_rule_of_its_own),
        rig_test(allowing_a_host_does_not_excuse_a_value),
        rig_test(enforcement_can_ask_beforehand),
        rig_test(an_alert_says_how_the_send_ended),
        rig_test(a_rule_file_can_add_a_login_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
