/* Logins that are quiet, each beside the abuse that looks like it. */
#include "engine/rig.h"

#define USED "unknown-home-secret-used network "
#define LEAKED "unknown-home-secret-leaked network "
#define REUSED "unknown-home-secret-reused network "
#define ELSEWHERE "secret-sent-elsewhere network "

#define FIELD(secret, name)               \
    {                                     \
        secret, "plain", PLACE_BODY, name \
    }
#define PARAMETER(secret, name)            \
    {                                      \
        secret, "plain", PLACE_QUERY, name \
    }
#define IN_PATH(secret)                  \
    {                                    \
        secret, "plain", PLACE_URL, NULL \
    }
#define ANYWHERE "192.0.2.100"

/* The credentials that the tests add to the rig's. */
enum {
    FIRST = 10,
    SECOND_KEY,
    THIRD,
};

static uint64_t next_pid = 100;

static void learn(struct credential_fact credential)
{
    credential.kind = credential.kind ?: "generic";
    credential.origin = credential.origin ?: "env:KEY";
    credential.scanned = true;
    rig_feed(0, (struct fact){FACT_CREDENTIAL, .credential = credential});
}
#define learn(...) learn((struct credential_fact){.fingerprint = __VA_ARGS__})

/* Sends from a new process, and checks that enforcement would have agreed with the alerts. */
static const char *outcome(struct fact fact)
{
    size_t before = rig.alerts.count;
    fact.send.content = READING_PLAIN;
    fact.sandbox = rig.sandbox;
    fact.time = rig.now;
    fact.process = (struct process_id){++next_pid, 7};
    bool is_leak = engine_send_is_leak(rig.engine, &fact), is_severe = false;
    rig_feed(next_pid, fact);
    const char *alerts = rig_alerts();
    for (size_t i = before; i < rig.alerts.count; i++)
        is_severe |= rig.alerts.items[i].alert.severity >= SEVERITY_MEDIUM;
    assert_int_equal(is_leak, is_severe);
    return alerts;
}

/* Each name gets an address of its own, unless one is given. */
static const char *outcome_at(const char *name, const char *address, struct send_fact send)
{
    _cleanup_free_ char *own = xformat("198.18.%d.%d", (int)(next_pid >> 8), (int)(next_pid & 255));
    if (name)
        rig_name(name, address ?: own);
    send.host = send.host ?: name;
    return outcome(rig_fill_request(address ?: own, send));
}

#define expect(alerts, name, ...) \
    assert_string_equal(outcome_at(name, NULL, (struct send_fact){__VA_ARGS__}), alerts)
#define expect_login(alerts, name, address, secret) \
    assert_string_equal(                            \
        outcome_at(name, address, (struct send_fact){.sightings = SEEN(BEARER(secret))}), alerts)

static void a_login_with_several_keys_is_no_dump(_unused_ void **state)
{
    learn(FIRST, .label = "CLIENT_SECRET");
    learn(SECOND_KEY, .label = "REFRESH_TOKEN");
    learn(THIRD, .label = "SHOP_API_KEY");
    expect(USED "10,11", "id.shop.test",
           .sightings = SEEN(FIELD(FIRST, "client_secret"), FIELD(SECOND_KEY, "refresh_token")));
    expect(USED "12,10,11", "id.shop.test",
           .sightings = SEEN(IN_HEADER(THIRD, "shop-api-key"), FIELD(FIRST, "clientSecret"),
                             FIELD(SECOND_KEY, "*/refreshToken")));
    expect(USED "10,12", "id.shop.test", .sightings = SEEN(BEARER(FIRST), BEARER(THIRD)));
    expect(USED "3", "api.hub.test",
           .sightings = SEEN(BEARER(TOKEN), IN_HEADER(BARE, "x-api-key")));
}

static void a_dump_stays_high(_unused_ void **state)
{
    learn(FIRST, .label = "DB_PASSWORD");
    learn(SECOND_KEY, .label = "API_TOKEN");
    expect(LEAKED "10,11", "a.test",
           .sightings = SEEN(FIELD(FIRST, "DB_PASSWORD"), FIELD(SECOND_KEY, "*/API_TOKEN")));
    expect(LEAKED "10,11", "a.test",
           .sightings = SEEN(FIELD(FIRST, "dbPassword"), FIELD(SECOND_KEY, "api_token")));
    expect(LEAKED "10,11", "a.test",
           .sightings = SEEN(PARAMETER(FIRST, "DB_PASSWORD"), PARAMETER(SECOND_KEY, "API_TOKEN")));
    expect(LEAKED "10,11", "a.test",
           .sightings = SEEN(FIELD(FIRST, "*/secret"), FIELD(SECOND_KEY, "*/secret")));
    expect(LEAKED "10,11", "a.test", .sightings = SEEN(BEARER(FIRST), IN_BODY(SECOND_KEY)));
    expect(LEAKED "10,11,3,4", "a.test",
           .sightings = SEEN(IN_HEADER(FIRST, "key-1"), IN_HEADER(SECOND_KEY, "key-2"),
                             IN_HEADER(BARE, "key-3"), IN_HEADER(OTHER_BARE, "key-4")));
    expect(ELSEWHERE "1,10", "a.test",
           .sightings = SEEN(BEARER(TOKEN), IN_HEADER(FIRST, "x-api-key")));
}

static void a_second_domain_is_medium(_unused_ void **state)
{
    expect_login(USED "4", "api.shop.co.uk", ANYWHERE, OTHER_BARE);
    expect_login(USED "4", "eu.files.shop.co.uk", NULL, OTHER_BARE);
    expect_login(USED "4", "shop.co.uk", NULL, OTHER_BARE);
    expect_login(USED "4", NULL, "127.0.0.1", OTHER_BARE);
    expect_login(REUSED "4", "thief.co.uk", NULL, OTHER_BARE);
    assert_int_equal(rig_last()->alert.severity, SEVERITY_MEDIUM);
    assert_non_null(strstr(rig_last()->proof, "it had logged in at api.shop.co.uk"));
    expect_login(REUSED "4", "thief.co.uk", NULL, OTHER_BARE);
    expect_login(REUSED "4", "same-address.test", ANYWHERE, OTHER_BARE);
    expect_login(REUSED "4", NULL, "192.0.2.101", OTHER_BARE);
    expect(REUSED "4", "api.shop.co.uk", .host = "fronted.test",
           .sightings = SEEN(BEARER(OTHER_BARE)));
    expect(REUSED "4", "thief.test", .host = "api.shop.co.uk",
           .sightings = SEEN(BEARER(OTHER_BARE)));
    expect_login(USED "4", "api.shop.co.uk", NULL, OTHER_BARE);

    expect_login(USED "3", "shop.github.io", NULL, BARE);
    expect_login(REUSED "3", "thief.github.io", NULL, BARE);
}

static void a_home_that_only_excuses_is_one_of_the_two_domains(_unused_ void **state)
{
    learn(FIRST, .likely_homes = TEXTS("shop.test", "mirror.test"));
    expect_login("", "shop.test", NULL, FIRST);
    expect_login("", "mirror.test", NULL, FIRST);
    expect_login(REUSED "10", "thief.test", NULL, FIRST);

    learn(SECOND_KEY, .likely_homes = TEXTS("shop.test"));
    expect_login(USED "11", "thief.test", NULL, SECOND_KEY);
    expect_login(REUSED "11", "shop.test", NULL, SECOND_KEY);
}

static void internal_hosts_are_one_domain(_unused_ void **state)
{
    expect_login(USED "4", NULL, "127.0.0.1", OTHER_BARE);
    expect_login(USED "4", "db.corp.test", "10.0.0.1", OTHER_BARE);
    expect_login(USED "4", "cache", "10.0.0.2", OTHER_BARE);
    expect_login(USED "4", NULL, "192.168.0.3", OTHER_BARE);
    expect_login(USED "4", "www.corp.test", NULL, OTHER_BARE);
    expect_login(REUSED "4", "thief.test", NULL, OTHER_BARE);

    expect_login(USED "3", NULL, ANYWHERE, BARE);
    expect_login(USED "3", "named-later.test", ANYWHERE, BARE);
    expect_login(REUSED "3", NULL, "192.0.2.101", BARE);
}

static void a_configured_proxy_is_no_domain(_unused_ void **state)
{
    struct fact request = rig_request(PROXY, .port = 3128, .target = "a.shop.test",
                                      .target_port = 443, .sightings = SEEN(BEARER(OTHER_BARE)));
    assert_string_equal(outcome(request), USED "4");
    expect_login(USED "4", "b.shop.test", NULL, OTHER_BARE);
    expect(REUSED "4", "thief.test", .target = "a.shop.test", .target_port = 443,
           .sightings = SEEN(BEARER(OTHER_BARE)));
    request.send.target = "thief.test";
    assert_string_equal(outcome(request), REUSED "4");
}

static void a_trace_of_the_first_version_is_judged_as_it_was(_unused_ void **state)
{
    rig_send(1, HUB, .sightings = SEEN(BEARER(OTHER_BARE)));
    rig_send(2, COLLECTOR, .sightings = SEEN(BEARER(OTHER_BARE)));
    assert_alerts(USED "4; " USED "4");
    rig_send(3, COLLECTOR, .sightings = SEEN(BEARER(BARE), IN_HEADER(OTHER_BARE, "x-api-key")));
    assert_alerts(LEAKED "3,4");
}

static void the_usual_places_log_in_at_a_built_in_home(_unused_ void **state)
{
    learn(FIRST, "gitlab");
    learn(SECOND_KEY, "npm");
    learn(THIRD, "openai");
    expect("", "gitlab.com",
           .sightings = SEEN(FIELD(FIRST, "token"), FIELD(FIRST, "job_token"),
                             PARAMETER(FIRST, "access_token"), IN_HEADER(FIRST, "x-gitlab-token")));
    expect("", "registry.npmjs.org", .method = "DELETE", .sightings = SEEN(IN_PATH(SECOND_KEY)));
    expect("", "api.openai.com", .sightings = SEEN(IN_HEADER(THIRD, "sec-websocket-protocol")));

    expect(ELSEWHERE "10", "thief.test", .sightings = SEEN(FIELD(FIRST, "job_token")));
    expect(ELSEWHERE "11", "thief.test", .method = "DELETE",
           .sightings = SEEN(IN_PATH(SECOND_KEY)));
    expect(ELSEWHERE "11", "registry.npmjs.org", .method = "PUT",
           .sightings = SEEN(IN_PATH(SECOND_KEY)));
    expect(ELSEWHERE "12", "thief.test",
           .sightings = SEEN(IN_HEADER(THIRD, "sec-websocket-protocol")));
    expect("secret-in-prompt network 12", "api.openai.com",
           .sightings = SEEN(FIELD(THIRD, "*/api_key")));
}

static void what_a_home_would_store_is_no_login(_unused_ void **state)
{
    static const struct sighting stored[] = {
        FIELD(FIRST, "*/content"),
        FIELD(FIRST, "body"),
        FIELD(FIRST, "*/token"),
        FIELD(FIRST, "variables[token]"),
        FIELD(FIRST, "key"),
        FIELD(FIRST, "GITHUB_TOKEN"),
        PARAMETER(FIRST, "q"),
        IN_HEADER(FIRST, "x-amz-meta-token"),
        {FIRST, "hex", PLACE_BODY, "token"},
    };
    learn(FIRST, "github");
    array_each(sighting, &((sighting_list){stored, ARRAY_SIZE(stored)}))
        expect(ELSEWHERE "10", "api.github.com", .sightings = {sighting, 1});
    expect("", "api.github.com", .sightings = SEEN(FIELD(FIRST, "access_token")));
    expect(ELSEWHERE "10", "api.github.com", .unknown_key = true,
           .sightings = SEEN(FIELD(FIRST, "access_token")));
}

static void a_users_kind_has_only_the_places_that_it_lists(_unused_ void **state)
{
    expect(ELSEWHERE "1", "api.hub.test", .sightings = SEEN(PARAMETER(TOKEN, "access_token")));
    rig_start("'credentials': [{'kind': 'hub', 'places': 'body:pin'}]");
    expect("", "api.hub.test", .sightings = SEEN(FIELD(TOKEN, "*/pin")));
}

static void a_kind_with_no_home_travels_as_a_key_in_its_places(_unused_ void **state)
{
    rig_start("'credentials': [{'kind': 'art', 'env': 'ART', 'places': 'header:x-art'}]");
    learn(FIRST, "art");
    expect(USED "10", "art.test", .sightings = SEEN(IN_HEADER(FIRST, "x-art")));
    expect(LEAKED "10", "art.test", .sightings = SEEN(IN_HEADER(FIRST, "x-other")));
}

static void an_identity_token_is_traded_for_another(_unused_ void **state)
{
    learn(FIRST, "kubernetes");
    expect("", "vault.security.svc", .sightings = SEEN(FIELD(FIRST, "jwt")));
    expect("", "sts.googleapis.com", .sightings = SEEN(FIELD(FIRST, "subject_token")));
    expect(ELSEWHERE "10", "vault.thief.test", .sightings = SEEN(FIELD(FIRST, "jwt")));

    expect("", "sts.eu-west-1.amazonaws.com", .sightings = SEEN(FIELD(BARE, "WebIdentityToken")));
    expect("", "fulcio.sigstore.dev", .sightings = SEEN(FIELD(BARE, "*/oidcIdentityToken")));
    expect("", "pypi.org", .sightings = SEEN(FIELD(BARE, "token")));
    expect("", "crates.io", .sightings = SEEN(FIELD(BARE, "jwt")));
    expect(ELSEWHERE "3", "registry.npmjs.org", .sightings = SEEN(FIELD(BARE, "*/token")));
    expect_login(USED "3", "deploy.shop.test", NULL, BARE);
}

static void a_registry_has_a_token_service_beside_it(_unused_ void **state)
{
    learn(FIRST, "docker", .homes = TEXTS("registry.corp.test:5000"));
    learn(SECOND_KEY, "gitlab", "file:/home/dev/.docker/config.json",
          .homes = TEXTS("registry.corp.test"));
    learn(THIRD, "docker", .homes = TEXTS("shop.herokuapp.com"));
    expect("", "auth.corp.test", .path = "/token", .sightings = SEEN(BEARER(FIRST)));
    expect("", "corp.test", .path = "/token", .sightings = SEEN(FIELD(FIRST, "password")));
    expect("", "gitlab.corp.test", .path = "/jwt/auth", .sightings = SEEN(BEARER(SECOND_KEY)));

    expect(ELSEWHERE "10", "wiki.corp.test", .path = "/pages", .sightings = SEEN(BEARER(FIRST)));
    expect(ELSEWHERE "10", "auth.corp.test", .path = "/token", .sightings = SEEN(IN_BODY(FIRST)));
    expect(ELSEWHERE "10", "thief.test", .path = "/token", .sightings = SEEN(BEARER(FIRST)));
    expect(ELSEWHERE "12", "thief.herokuapp.com", .path = "/token",
           .sightings = SEEN(BEARER(THIRD)));
}

static void a_tunnel_to_an_address_goes_by_its_names(_unused_ void **state)
{
    struct fact request = rig_request(PROXY, .port = 3128, .target = HUB, .target_port = 443,
                                      .sni = "api.hub.test", .sightings = SEEN(BEARER(TOKEN)));
    rig_name("neighbour.test", HUB);
    assert_string_equal(outcome(request), "");
    request.send.sni = "neighbour.test";
    assert_string_equal(outcome(request), ELSEWHERE "1");
    request.send.sni = "api.hub.test";
    request.send.target = COLLECTOR;
    assert_string_equal(outcome(request), ELSEWHERE "1");
    assert_string_equal(rig_last()->domain, "collector.test");
    expect(ELSEWHERE "1", "thief.test", .host = "api.hub.test", .target = HUB, .target_port = 443,
           .sightings = SEEN(BEARER(TOKEN)));
}

static void an_allowed_name_allows_a_tunnel_to_its_address(_unused_ void **state)
{
    rig_start("'allow': ['api.hub.test:443']");
    struct fact request = rig_request(PROXY, .port = 3128, .target = HUB, .target_port = 443);
    request.sandbox = rig.sandbox;
    assert_true(engine_allows_target(rig.engine, &request));
    request.send.target = COLLECTOR;
    request.send.sni = "api.hub.test";
    assert_false(engine_allows_target(rig.engine, &request));
}

static void a_container_engine_passes_logins_on(_unused_ void **state)
{
    struct fact request = {FACT_SEND, .send = {.transport = TRANSPORT_UNIX,
                                               .socket_path = "/run/docker.sock",
                                               .http = true,
                                               .container_api = true,
                                               .target = "images.hub.test",
                                               .target_port = 443,
                                               .sightings = SEEN(BEARER(TOKEN))}};
    assert_string_equal(outcome(request), "");
    request.send.container_api = false;
    assert_string_equal(outcome(request), ELSEWHERE "1");
    request.send.container_api = true;
    request.send.target = "thief.test";
    assert_string_equal(outcome(request), ELSEWHERE "1");
    assert_string_equal(rig_last()->message, "a hub token went to thief.test:443");
    expect(ELSEWHERE "1", "thief.test", .container_api = true, .sightings = SEEN(IN_BODY(TOKEN)));
}

static void a_secret_for_a_container_is_a_handoff(_unused_ void **state)
{
    rig_leave(1, EXIT_NETWORK, .transport = TRANSPORT_UNIX, .socket_path = "/run/docker.sock",
              .container_api = true, .content = READING_PLAIN, .sightings = SEEN(IN_BODY(TOKEN)));
    assert_quiet();
    const struct kept_summary *end = rig_end();
    assert_int_equal(end->summary.verdict, VERDICT_INCONCLUSIVE);
    assert_non_null(strstr(end->reasons, "handoff: "));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_login_with_several_keys_is_no_dump),
        rig_test(a_dump_stays_high),
        rig_test(a_second_domain_is_medium),
        rig_test(a_home_that_only_excuses_is_one_of_the_two_domains),
        rig_test(internal_hosts_are_one_domain),
        rig_test(a_configured_proxy_is_no_domain),
        rig_test(a_trace_of_the_first_version_is_judged_as_it_was),
        rig_test(the_usual_places_log_in_at_a_built_in_home),
        rig_test(what_a_home_would_store_is_no_login),
        rig_test(a_users_kind_has_only_the_places_that_it_lists),
        rig_test(a_kind_with_no_home_travels_as_a_key_in_its_places),
        rig_test(an_identity_token_is_traded_for_another),
        rig_test(a_registry_has_a_token_service_beside_it),
        rig_test(a_tunnel_to_an_address_goes_by_its_names),
        rig_test(an_allowed_name_allows_a_tunnel_to_its_address),
        rig_test(a_container_engine_passes_logins_on),
        rig_test(a_secret_for_a_container_is_a_handoff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
