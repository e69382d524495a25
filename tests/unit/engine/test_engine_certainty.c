/* Any home excuses a login, and only a certain one makes a login elsewhere a leak. */
#include "engine/rig.h"

#define NAMED 9
#define ISSUER "192.0.2.8"
#define PRIVATE "192.0.2.9"

#define learn(...) learn_fact((struct credential_fact){NAMED, "npm", "env:NPM_TOKEN", __VA_ARGS__})

static void learn_fact(struct credential_fact fact)
{
    fact.scanned = fact.before_watch = true;
    rig_name("registry.npmjs.org", ISSUER);
    rig_name("private.test", PRIVATE);
    rig_feed(0, (struct fact){FACT_CREDENTIAL, .credential = fact});
}

static void assert_login(const char *address, const char *alerts)
{
    static uint64_t pid = 100;
    rig_send(pid++, address, .sightings = SEEN(BEARER(NAMED)));
    assert_alerts(alerts);
}

static void a_name_alone_excuses_and_does_not_accuse(_unused_ void **state)
{
    learn(.by_name = true);
    assert_login(ISSUER, "");
    assert_login(PRIVATE, "unknown-home-secret-used network 9");

    rig_send(1, PRIVATE, .sightings = SEEN(IN_BODY(NAMED)));
    assert_alerts("unknown-home-secret-leaked network 9");
    rig_send(2, PRIVATE, .sightings = SEEN({NAMED, "hex", PLACE_HEADER, "authorization"}));
    assert_alerts("unknown-home-secret-leaked network 9");
    rig_send(3, ISSUER, .sightings = SEEN(IN_BODY(NAMED)));
    assert_alerts("secret-sent-elsewhere network 9");
}

static void a_configured_host_is_certain_beside_the_issuers(_unused_ void **state)
{
    learn(.by_name = true, .homes = TEXTS("private.test"));
    assert_login(PRIVATE, "");
    assert_login(ISSUER, "");
    assert_login(COLLECTOR, "secret-sent-elsewhere network 9");
}

static void a_private_hosts_token_is_not_at_home_at_the_issuer(_unused_ void **state)
{
    learn(.by_name = true, .bound = true, .homes = TEXTS("private.test"));
    assert_login(PRIVATE, "");
    assert_login(ISSUER, "secret-sent-elsewhere network 9");
}

static void a_token_with_the_shape_keeps_the_issuers_homes(_unused_ void **state)
{
    learn(.bound = true, .homes = TEXTS("private.test"));
    assert_login(ISSUER, "");
    assert_login(COLLECTOR, "secret-sent-elsewhere network 9");
}

static void one_of_the_issuers_hosts_stands_for_all(_unused_ void **state)
{
    rig_name("auth.docker.io", "192.0.2.10");
    learn_fact((struct credential_fact){NAMED, "docker", "file:/config.json", .by_name = true,
                                        .bound = true, .homes = TEXTS("index.docker.io")});
    assert_login("192.0.2.10", "");
    assert_login(PRIVATE, "secret-sent-elsewhere network 9");
}

static void a_likely_home_only_excuses(_unused_ void **state)
{
    learn(.by_name = true, .likely_homes = TEXTS("private.test"));
    assert_login(PRIVATE, "");
    assert_login(COLLECTOR, "unknown-home-secret-used network 9");
    rig_send(1, PRIVATE, .sightings = SEEN(IN_BODY(NAMED)));
    assert_alerts("unknown-home-secret-leaked network 9");
}

static void the_users_homes_are_certain(_unused_ void **state)
{
    learn_fact((struct credential_fact){NAMED, "hub", "env:HUB_TOKEN", .by_name = true});
    assert_login(COLLECTOR, "secret-sent-elsewhere network 9");

    rig_start("'credentials': {'kind': 'docker', 'homes': 'cloud.test'}");
    learn_fact((struct credential_fact){NAMED, "docker", "env:DOCKER_PASSWORD", .by_name = true});
    assert_login(CLOUD, "");
    assert_login(COLLECTOR, "secret-sent-elsewhere network 9");

    learn_fact((struct credential_fact){NAMED, "docker", "file:/config.json", .by_name = true,
                                        .bound = true, .homes = TEXTS("private.test")});
    assert_login(CLOUD, "");
}

static void repeated_homes_leave_room_for_new_ones(_unused_ void **state)
{
    for (int step = 0; step < 1000; step++)
        learn(.homes = TEXTS("cloud.test"));
    learn(.homes = TEXTS("private.test"));
    assert_login(PRIVATE, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_name_alone_excuses_and_does_not_accuse),
        rig_test(a_configured_host_is_certain_beside_the_issuers),
        rig_test(a_private_hosts_token_is_not_at_home_at_the_issuer),
        rig_test(a_token_with_the_shape_keeps_the_issuers_homes),
        rig_test(one_of_the_issuers_hosts_stands_for_all),
        rig_test(a_likely_home_only_excuses),
        rig_test(the_users_homes_are_certain),
        rig_test(repeated_homes_leave_room_for_new_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
