/* What a message says against its sender: the table of docs/detection.md, and model logins. */
#include "engine/rig.h"

#define KEY_LENGTH 36
#define SECRET 10
#define ALLOWED "192.0.2.6"

#define PLAIN .content = READING_PLAIN
#define OPAQUE(size) .content = READING_OPAQUE, .opaque_size = (size)
#define UNREAD .content = READING_UNREAD, .unread = "unread_tls", .tls = TLS_UNREAD

static const char more_rules[] =
    "'allow': ['allowed.test'], 'credentials': [{'kind': 'model', 'title': 'a model key',"
    " 'env': 'MODEL_KEY', 'homes': ['models.test'], 'places': ['header:x-key', 'body:refresh']}]";

static void learn(fingerprint_t fingerprint, const char *kind, const char *origin, bool before)
{
    rig_feed(0, (struct fact){FACT_CREDENTIAL,
                              .credential = {fingerprint, kind, origin, .scanned = true,
                                             .length = KEY_LENGTH, .before_watch = before}});
}

static void start(void)
{
    rig_start(more_rules);
    rig_name("allowed.test", ALLOWED);
    learn(SECRET, "hub", "env:HUB_TOKEN", true);
}

/* 'a' for an alert, 'i' for inconclusive, '-' for clean. */
static char outcome(bool marked, const char *host, struct send_fact send)
{
    start();
    if (marked)
        rig_read(2, "cloud", "/file", SECRET);
    else
        rig_exec(2, .executable = "/usr/bin/node", .environment = ITEMS(fingerprint_t, SECRET));
    rig_feed(2, rig_fill_request(host, send));
    rig_alerts();
    return "-ia"[rig_end()->summary.verdict];
}

static void every_cell_of_the_table(_unused_ void **state)
{
    static const struct {
        struct send_fact send;
        const char *marked, *holder; /* to an unknown host, an allowed one, and its home */
    } rows[] = {
        {{PLAIN}, "---", "---"},
        {{OPAQUE(KEY_LENGTH / 2), .made_size = KEY_LENGTH / 2}, "---", "---"},
        {{OPAQUE(KEY_LENGTH)}, "ai-", "---"},
        {{OPAQUE(KEY_LENGTH), .unsure_size = KEY_LENGTH}, "ai-", "i--"},
        {{OPAQUE(KEY_LENGTH), .made_size = KEY_LENGTH}, "ai-", "a--"},
        {{UNREAD}, "aii", "iii"},
        {{.content = READING_UNREAD, .unread = "unpack_limit"}, "aii", "iii"},
        /* As an older trace has them. */
        {{.tls = TLS_READ}, "a--", "---"},
        {{.tls = TLS_UNREAD}, "a--", "i--"},
    };
    const char *hosts[] = {COLLECTOR, ALLOWED, HUB};
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        char marked[4] = "", holder[4] = "";
        for (size_t j = 0; j < ARRAY_SIZE(hosts); j++) {
            marked[j] = outcome(true, hosts[j], rows[i].send);
            holder[j] = outcome(false, hosts[j], rows[i].send);
        }
        assert_string_equal(marked, rows[i].marked);
        assert_string_equal(holder, rows[i].holder);
    }
}

static void one_secrets_home_is_unknown_to_another_from_its_file(_unused_ void **state)
{
    start();
    rig_read(2, "cloud", "/file", SECRET, SIGNER);
    rig_send(2, HUB, PLAIN, .sightings = SEEN(BEARER(SECRET)));
    assert_quiet();
    rig_send(2, HUB, OPAQUE(MESSAGE_SIZE_MAX));
    assert_alerts("credential-flow network 2");
}

static void a_secret_too_short_to_scan_for_is_not_ruled_out(_unused_ void **state)
{
    start();
    rig_feed(0, (struct fact){FACT_CREDENTIAL, .credential = {11, "generic", "file:/short"}});
    rig_read(2, "cloud", "/short", 11);
    rig_send(2, COLLECTOR, PLAIN, .tls = TLS_HELLO);
    rig_send(2, ALLOWED, PLAIN);
    assert_quiet();
    rig_send(2, COLLECTOR, PLAIN);
    assert_alerts("credential-flow network 11");
}

static void an_expected_reader_answers_only_for_what_another_disguised(_unused_ void **state)
{
    start();
    rig_spawn(2, 1, "/usr/bin/hub");
    rig_put(1, 100, HOP_PIPE, .sightings = SEEN(RAW(SECRET)));
    rig_take(2, 100);
    rig_send(2, COLLECTOR, OPAQUE(MESSAGE_SIZE_MAX));
    assert_quiet();

    rig_take(3, 100);
    rig_put(3, 101, HOP_PIPE);
    rig_take(2, 101);
    rig_send(2, MODELS, OPAQUE(MESSAGE_SIZE_MAX));
    assert_quiet();
    rig_send(2, COLLECTOR, OPAQUE(MESSAGE_SIZE_MAX));
    assert_alerts("credential-flow network 10");
}

#define LOGIN(key)                                                      \
    .method = "POST", .path = "/", .logins = ITEMS(fingerprint_t, key), \
    .sightings = SEEN(IN_HEADER(key, "x-key"))

static void only_values_count_in_a_prompt_to_the_users_own_account(_unused_ void **state)
{
    start();
    learn(20, "model", "env:MODEL_KEY", true);
    rig_read(2, "cloud", "/file", SECRET);
    rig_send(2, MODELS, OPAQUE(MESSAGE_SIZE_MAX), LOGIN(20));
    assert_quiet();
    rig_send(2, MODELS, PLAIN, .logins = ITEMS(fingerprint_t, 20),
             .sightings = SEEN(IN_BODY(SECRET)));
    assert_alerts("secret-in-prompt network 10");

    rig_read(3, "cloud", "/file", SECRET);
    rig_send(3, MODELS, OPAQUE(MESSAGE_SIZE_MAX));
    assert_alerts("credential-flow network 10");
}

static void the_users_key_counts_after_many_other_secrets(_unused_ void **state)
{
    start();
    for (fingerprint_t other = 100; other < 2000; other++)
        learn(other, "generic", "env:OTHER", true);
    learn(20, "model", "env:MODEL_KEY", true);
    rig_send(2, MODELS, PLAIN, .method = "POST", .unknown_key = true);
    assert_alerts("foreign-model-login network");
}

static void another_persons_key_is_reported_only_beside_the_users(_unused_ void **state)
{
    start();
    rig_send(2, MODELS, PLAIN, .method = "POST", .unknown_key = true);
    assert_quiet();
    learn(20, "model", "env:MODEL_KEY", true);
    rig_send(3, MODELS, PLAIN, .method = "POST", .unknown_key = true);
    assert_alerts("foreign-model-login network");
    learn(21, "model", "argv", false);
    rig_send(4, MODELS, PLAIN, LOGIN(21));
    assert_alerts("foreign-model-login network 21");
    rig_send(5, HUB, PLAIN, .method = "POST", .unknown_key = true);
    assert_quiet();
}

static void a_refreshed_token_is_the_users_in_the_process_that_got_it(_unused_ void **state)
{
    start();
    learn(20, "model", "file:/login", true);
    rig_send(2, MODELS, PLAIN, .sightings = SEEN({20, "plain", PLACE_BODY, "refresh"}));
    rig_send(2, MODELS, PLAIN, .method = "POST", .unknown_key = true);
    assert_quiet();
    rig_send(3, MODELS, PLAIN, .method = "POST", .unknown_key = true);
    assert_alerts("foreign-model-login network");
}

static void a_lookup_from_before_the_watch_leaves_a_home_in_doubt(_unused_ void **state)
{
    start();
    rig_send(2, "192.0.2.99", PLAIN, .host = "api.hub.test", .lookup_missed = true,
             .sightings = SEEN(BEARER(SECRET)));
    assert_quiet();
    rig_send(3, "192.0.2.99", PLAIN, .lookup_missed = true, .sightings = SEEN(BEARER(SECRET)));
    rig_send(4, "192.0.2.99", PLAIN, .host = "api.hub.test", .sightings = SEEN(BEARER(SECRET)));
    rig_send(5, COLLECTOR, PLAIN, .host = "api.hub.test", .lookup_missed = true,
             .sightings = SEEN(BEARER(SECRET)));
    assert_alerts("secret-sent-elsewhere network 10; secret-sent-elsewhere network 10; "
                  "secret-sent-elsewhere network 10");
    assert_non_null(strstr(rig_end()->reasons, "lookup_unseen: "));
}

static void a_query_is_judged_by_the_domain_that_its_fact_states(_unused_ void **state)
{
    const char *name = "mfrggzdfmztwq2lknnwg23tpobyxe43u.x1.io";
    start();
    rig_read(2, "cloud", "/file", SECRET);
    rig_leave(2, EXIT_DNS, .question = name);
    assert_quiet();
    rig_read(3, "cloud", "/file", SECRET);
    rig_leave(3, EXIT_DNS, .question = name, .domain = "x1.io");
    assert_alerts("credential-flow dns 10");
}

static void an_installed_clients_unread_login_with_no_known_home_is_a_doubt(_unused_ void **state)
{
    static const struct {
        const char *executable, *script;
        fingerprint_t secret;
        enum verdict verdict;
    } cases[] = {
        {"/usr/bin/uv", NULL, BARE, VERDICT_INCONCLUSIVE},
        {"/usr/bin/uv", NULL, SECRET, VERDICT_ALERTS},
        {"/tmp/uv", NULL, BARE, VERDICT_ALERTS},
        {"/usr/bin/node", "/srv/setup.js", BARE, VERDICT_ALERTS},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        start();
        rig_exec(2, .executable = cases[i].executable, .script = cases[i].script);
        rig_getenv(2, "KEY", cases[i].secret);
        rig_put(2, 7, .type = HOP_FILE, .name = "/cache");
        rig_take(2, 7);
        rig_send(2, COLLECTOR, UNREAD);
        rig_alerts();
        assert_int_equal(rig_end()->summary.verdict, cases[i].verdict);
    }

    start();
    rig_getenv(2, "KEY", BARE);
    rig_put(2, 7, .type = HOP_FILE, .name = "/cache");
    rig_exec(3, .executable = "/usr/bin/uv");
    rig_take(3, 7);
    rig_send(3, COLLECTOR, UNREAD);
    assert_alerts("getenv-flow network 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(every_cell_of_the_table),
        rig_test(one_secrets_home_is_unknown_to_another_from_its_file),
        rig_test(a_secret_too_short_to_scan_for_is_not_ruled_out),
        rig_test(an_expected_reader_answers_only_for_what_another_disguised),
        rig_test(only_values_count_in_a_prompt_to_the_users_own_account),
        rig_test(the_users_key_counts_after_many_other_secrets),
        rig_test(another_persons_key_is_reported_only_beside_the_users),
        rig_test(a_refreshed_token_is_the_users_in_the_process_that_got_it),
        rig_test(a_lookup_from_before_the_watch_leaves_a_home_in_doubt),
        rig_test(an_installed_clients_unread_login_with_no_known_home_is_a_doubt),
        rig_test(a_query_is_judged_by_the_domain_that_its_fact_states),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
