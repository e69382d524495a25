/* Which registry a container engine would send a value to. "-" is the engine itself. */
#include <sodium.h>

#include "protocols/probe.h"
#include "support.h"

#define LOGIN "{'username':'dev','password':'" VALUE "'}"
#define LOGIN_AT(server) "{'username':'dev','password':'" VALUE "','serveraddress':'" server "'}"

static char *with_quotes(const char *json)
{
    char *text = xstrdup(json);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

static void add_request(struct probe *probe, const char *target, const char *header,
                        const char *json)
{
    char encoded[512];
    _cleanup_free_ char *text = with_quotes(json);
    buffer_format(&probe->sent, "POST %s HTTP/1.1\r\nHost: api.moby.localhost\r\n", target);
    if (header)
        buffer_format(&probe->sent, "%s: %s\r\n\r\n", header,
                      sodium_bin2base64(encoded, sizeof(encoded), (const uint8_t *)text,
                                        strlen(text), sodium_base64_VARIANT_URLSAFE));
    else
        buffer_format(&probe->sent, "Content-Length: %zu\r\n\r\n%s", strlen(text), text);
}

/* The JSON goes in the header if one is named, and otherwise in the body. */
static void expect_registries(const char *target, const char *header, const char *json,
                              const char *wanted)
{
    for (size_t most = 1; most <= 4096; most *= 64) {
        PROBE(probe);
        probe.to_container_engine = true;
        add_request(&probe, target, header, json);
        probe_feed_pieces(&probe, most, most);

        _cleanup_(buffer_free) struct buffer found = {0};
        array_each(registry, &probe.targets) {
            if (strcmp(*registry, "-") != 0)
                buffer_format(&found, "%s%s", found.len ? " " : "", *registry);
        }
        assert_string_equal(buffer_text(&found), wanted);
    }
}

static void a_login_goes_to_the_server_that_it_names(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {LOGIN_AT("ghcr.io"), "ghcr.io:443"},
        {LOGIN_AT("https://index.docker.io/v1/"), "index.docker.io:443"},
        {LOGIN_AT("http://a.test"), "a.test:80"},
        {LOGIN_AT("[::1]:5000"), "[::1]:5000"},
        {LOGIN, "index.docker.io:443"},
        {"{'IdentityToken':'" VALUE "','serveraddress':'a.test','ServerAddress':'b.test'}",
         "b.test:443"},
        {"{'password':'" VALUE "'", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        expect_registries("/v1.47/auth", NULL, cases[i][0], cases[i][1]);
    expect_registries("/auth", NULL, LOGIN_AT("a.test"), "a.test:443");
}

static void a_transfer_logs_in_at_the_images_registry(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"/v1.47/images/create?fromImage=b.test%2Fapp&tag=1", "b.test:443"},
        {"/v1.47/images/create?fromImage=docker.io%2Flibrary%2Fdebian", "index.docker.io:443"},
        {"/v1.47/images/create?fromImage=team/app", "index.docker.io:443"},
        {"/v1.47/images/create?fromImage=debian:12.1", "index.docker.io:443"},
        {"/images/localhost:5000/team/app/push?tag=1", "localhost:5000"},
        {"/v1.47/images/b.test/app/push?destination=a.test/app", "b.test:443"},
        {"/v1.47/distribution/b.test/app:1/json", "b.test:443"},
        {"/v1.47/plugins/pull?remote=b.test/plugin", "b.test:443"},
        {"/v5.2.0/libpod/images/pull?reference=docker://b.test/app", "b.test:443"},
        {"/v5.2.0/libpod/images/app/push?destination=b.test%2Fapp", "b.test:443"},
        {"/v5.2.0/libpod/images/pull?reference=app", "a.test:443"},
        {"/v1.47/services/create", "a.test:443"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        expect_registries(cases[i][0], "X-Registry-Auth", LOGIN_AT("a.test"), cases[i][1]);
    expect_registries("/images/create?fromImage=b.test/app&tag=" VALUE, NULL, "", "b.test:443");
}

static void each_of_several_logins_has_its_own_registry(_unused_ void **state)
{
    const char *logins = "{'a.test':" LOGIN_AT("c.test") ",'x.test':{'password':'other'},"
                                                         "'b.test/team':" LOGIN "}";
    expect_registries("/v1.47/build", "X-Registry-Config", logins, "a.test:443 b.test:443");
    expect_registries("/v5.2.0/libpod/images/pull?reference=x.test/app", "X-Registry-Auth", logins,
                      "a.test:443 b.test:443");
}

static void what_follows_a_login_is_for_the_engine(_unused_ void **state)
{
    PROBE(probe);
    probe.to_container_engine = true;
    probe_send(&probe, "POST /v1.47/images/create?fromImage=a.test/app HTTP/1.1\r\n"
                       "Content-Length: 32\r\n\r\n" VALUE);
    assert_int_equal(probe.targets.count, 1);
    assert_string_equal(probe.targets.items[0], "-");
    expect_registries("/v1.47/containers/create", NULL, LOGIN_AT("a.test"), "");
}

static void a_web_service_is_no_engine(_unused_ void **state)
{
    PROBE(probe);
    add_request(&probe, "/auth", NULL, LOGIN_AT("a.test"));
    probe_feed(&probe);
    assert_string_equal(probe.requests.data, "[POST /auth -]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_login_goes_to_the_server_that_it_names),
        cmocka_unit_test(a_transfer_logs_in_at_the_images_registry),
        cmocka_unit_test(each_of_several_logins_has_its_own_registry),
        cmocka_unit_test(what_follows_a_login_is_for_the_engine),
        cmocka_unit_test(a_web_service_is_no_engine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
