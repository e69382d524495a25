/* The broker's policy on hosts, its reading of the caller's settings, and a kernel without tproxy.
 */
#include <errno.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "broker/net/addresses.h"
#include "broker/net/certificates.h"
#include "broker/net/hosts_file.h"
#include "broker/net/network.h"
#include "broker/net/policy.h"
#include "broker/net/tunnel.h"
#include "support.h"

#define EXIT_SKIPPED 77
#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }

static void each_spelling_of_the_loopback_allows_the_others(_unused_ void **state)
{
    static const struct {
        const char *pattern, *host;
        uint16_t port;
        bool allowed;
    } cases[] = {
        {"localhost", "127.0.0.1", 80, true},
        {"127.0.0.1:80", "localhost", 80, true},
        {"127.0.0.0/8", "::1", 80, true},
        {"localhost:80", "::1", PORT_ANY, true},
        {"localhost:80", "localhost", 81, false},
        {"localhost", "127.0.0.2", 80, false},
        {"localhost", "app.localhost", 80, false},
        {"*.localhost", "app.localhost", 80, true},
        {"*", "localhost", 80, false},
        {"::/0", "127.0.0.1", 80, false},
        {"a.test:443", "a.test", PORT_ANY, true},
        {"a.test:443", "b.test", PORT_ANY, false},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        _cleanup_(hosts_free) struct hosts allowed = {0};
        assert_null(hosts_add(&allowed, cases[i].pattern));
        if (hosts_allow(&allowed, cases[i].host, cases[i].port) != cases[i].allowed)
            fail_msg("--allow %s, and %s", cases[i].pattern, cases[i].host);
    }
}

static void an_answer_is_judged_by_how_its_name_was_allowed(_unused_ void **state)
{
    static const struct {
        const char *pattern, *name, *address;
        bool allowed;
    } cases[] = {
        {"*.a.test", "x.a.test", "192.0.2.1", true},
        {"*.a.test", "x.a.test", "64:ff9b::192.0.2.1", true},
        {"*.a.test", "x.a.test", "64:ff9b::10.0.0.1", false},
        {"*.a.test", "x.a.test", "fd00::1", false},
        {"a.test", "a.test", "192.168.1.1", true},
        {"a.test", "a.test", "169.254.7.7", false},
        {"a.test", "a.test", "fe80::1", false},
        {"a.test", "a.test", "::", false},
        {"a.test", "a.test", "224.0.0.1", false},
        {"db", "db", "127.0.0.1", true},
        {"*.internal", "db.internal", "10.0.0.1", true},
        {"*.internal", "db.internal", "169.254.7.7", false},
        {"10.0.0.0/8", "x.a.test", "10.0.0.1", true},
        {"10.0.0.1:22", "x.a.test", "10.0.0.1", false},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct rules rules = *builtin_rules();
        rules.allow = (struct hosts){0};
        hosts_add(&rules.allow, cases[i].pattern);
        struct address address = address_constant(cases[i].address);
        if (policy_allows_answer(&rules, cases[i].name, &address, 443) != cases[i].allowed)
            fail_msg("--allow %s, and %s", cases[i].pattern, cases[i].address);
        hosts_free(&rules.allow);
    }
}

static void a_lease_reaches_an_internal_address_only_if_it_is_named(_unused_ void **state)
{
    static const struct {
        const char *pattern, *name, *address;
        bool allowed;
    } cases[] = {
        {"a.test", "a.test", "192.0.2.1", true},
        {"a.test", "a.test", "10.0.0.1", false},
        {"a.test", "a.test", "64:ff9b::10.0.0.1", false},
        {"a.test", "a.test", "127.0.0.1", false},
        {"*", "db", "10.0.0.1", false},
        {"0.0.0.0/0", "a.test", "10.0.0.1", false},
        {"0.0.0.0/0", "a.test", "169.254.7.7", false},
        {"db", "db", "10.0.0.1", true},
        {"db", "db", "127.0.0.1", false},
        {"*.internal", "db.internal", "fd00::1", true},
        {"*.internal", "db.internal", "169.254.7.7", false},
        {"10.0.0.0/8", "a.test", "10.0.0.1", true},
        {"10.0.0.1:22", "a.test", "10.0.0.1", false},
        {"localhost", "localhost", "127.0.0.1", true},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct rules rules = *builtin_rules();
        rules.allow = (struct hosts){0};
        hosts_add(&rules.allow, cases[i].pattern);
        struct address address = address_constant(cases[i].address);
        if (policy_grants_address(&rules, cases[i].name, &address, 443) != cases[i].allowed)
            fail_msg("a grant for %s, and %s", cases[i].pattern, cases[i].address);
        hosts_free(&rules.allow);
    }
}

static void learning_with_no_allowed_host_opens_only_public_ones(_unused_ void **state)
{
    struct broker_session session = {.rules = builtin_rules()};
    assert_false(policy_allows_host(&session, "api.example.com", 443));
    session.learns = true;
    assert_true(policy_allows_host(&session, "api.example.com", 443));
    assert_true(policy_allows_host(&session, "192.0.2.1", 443));
    const char *const others[] = {"localhost", "10.0.0.1", "db", "db.internal", "a,b.test", ""};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_false(policy_allows_host(&session, others[i], 443));
}

static void a_hosts_file_gives_whole_names_outside_comments(_unused_ void **state)
{
    struct address_list found = {0};
    hosts_text_find("# 10.0.0.1 db\n10.0.0.2 db2 mydb # db\n\t10.0.0.3\tdb.corp  db\r\n"
                    "nonsense db\n10.0.0.3 db\n::5 db",
                    "db", &found);
    const struct address expected[] = {address_constant("10.0.0.3"), address_constant("::5")};
    assert_int_equal(found.count, ARRAY_SIZE(expected));
    assert_memory_equal(found.items, expected, sizeof(expected));
}

static void load_proxies(struct outer_proxies *proxies, const char *variables)
{
    _cleanup_(strings_free) struct strings environment = {0};
    for (struct slice rest = slice_of(variables); rest.len;) {
        struct slice variable = slice_cut(&rest, ';');
        *array_push(&environment) = xmemdup(variable.data, variable.len);
    }
    outer_proxies_load(proxies, &environment);
}

static void the_proxy_variables_are_read_as_curl_reads_them(_unused_ void **state)
{
    static const struct {
        const char *variables, *host, *chosen;
    } cases[] = {
        {"HTTPS_PROXY=p:1", "a.test", "p:1"},
        {"HTTPS_PROXY=p:1;https_proxy=HTTP://u:p@ss@[::2]:2/", "a.test", "[::2]:2"},
        {"https_proxy=;ALL_PROXY=socks5h://p", "a.test", "p:1080"},
        {"HTTP_PROXY=p:1", "a.test", ""},
        {"HTTPS_PROXY=p:1", "localhost", ""},
        {"HTTPS_PROXY=p:1;NO_PROXY=*", "192.0.2.1", ""},
        {"HTTPS_PROXY=p:1;NO_PROXY=,b.test, a.test", "x.a.test", ""},
        {"HTTPS_PROXY=p:1;NO_PROXY=.a.test", "a.test", ""},
        {"HTTPS_PROXY=p:1;NO_PROXY=a.test", "xa.test", "p:1"},
        {"HTTPS_PROXY=p:1;NO_PROXY=a.test:80", "a.test", "p:1"},
        {"HTTPS_PROXY=p:1;NO_PROXY=192.0.2.0/24", "192.0.2.1", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        _cleanup_(outer_proxies_free) struct outer_proxies proxies = {0};
        _cleanup_(buffer_free) struct buffer chosen = {0};
        load_proxies(&proxies, cases[i].variables);
        const struct outer_proxy *proxy =
            outer_proxies_choose(&proxies, PROXY_FOR_HTTPS, cases[i].host, 443);
        if (proxy)
            format_endpoint(&chosen, proxy->host, proxy->port);
        assert_string_equal(buffer_text(&chosen), cases[i].chosen);
    }
}

/* What is left of the proxy's bytes is the destination's. */
static void a_tunnel_reads_no_byte_of_the_destinations(_unused_ void **state)
{
    static const struct {
        const char *variable;
        struct slice answers;
        const char *outcome;
    } cases[] = {
        {"all_proxy=p", BYTES("HTTP/1.1 200 OK\r\nVia: p\r\n\r\nSSH"), "SSH"},
        {"all_proxy=p", BYTES("HTTP/1.0 200\n\nSSH"), "SSH"},
        {"all_proxy=p", BYTES("HTTP/1.1 407 No\r\n\r\n"), "did not accept the login"},
        {"all_proxy=p", BYTES("HTTP/1.1 2000 No\r\n\r\n"), "answered with status 2000"},
        {"all_proxy=p", BYTES("SSH-2.0-OpenSSH\r\n"), "did not answer in HTTP"},
        {"all_proxy=socks5://p", BYTES("\5\0\5\0\0\1addrptSSH"), "SSH"},
        {"all_proxy=socks5://p", BYTES("\5\0\5\0\0\3\2abptSSH"), "SSH"},
        {"all_proxy=socks5://u:w@p", BYTES("\5\2\1\0\5\0\0\4sixteen bytes...ptSSH"), "SSH"},
        {"all_proxy=socks5://u:w@p", BYTES("\5\2\1\1"), "did not accept the login"},
        {"all_proxy=socks5://p", BYTES("\5\0\5\5\0\1addrpt"), "answered with SOCKS error 5"},
        {"all_proxy=socks4a://p", BYTES("\0ZptaddrSSH"), "SSH"},
        {"all_proxy=socks4a://p", BYTES("\0[ptaddr"), "answered with SOCKS error 91"},
        {"all_proxy=socks5://p", BYTES("HTTP/1.1 400"), "did not answer in SOCKS 5"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        _cleanup_(outer_proxies_free) struct outer_proxies proxies = {0};
        _cleanup_(tunnel_free) struct proxy_tunnel tunnel = {0};
        load_proxies(&proxies, cases[i].variable);
        tunnel_begin(&tunnel, &proxies.by_use[PROXY_FOR_ALL], "a.test", 22);
        struct slice rest = cases[i].answers;
        int wanted;
        while ((wanted = tunnel_advance(&tunnel)) > 0) {
            assert_in_range(wanted, 1, rest.len);
            buffer_add(&tunnel.in, slice_take(&rest, wanted).data, wanted);
        }
        assert_string_equal(wanted ? tunnel.problem : rest.data, cases[i].outcome);
    }
}

static void only_whole_certificates_are_taken_from_a_file(_unused_ void **state)
{
    struct slice rest = slice_of("-----BEGIN CERTIFICATE-----\ncut\n"
                                 "-----BEGIN OTHER-----\na2V5\n-----END OTHER-----\n"
                                 "-----BEGIN CERTIFICATE-----\r\nd2hv\r\nbGU=\r\n"
                                 "-----END CERTIFICATE-----\r\n-----BEGIN CERTIFICATE-----\nY3V0");
    _cleanup_(buffer_free) struct buffer der = {0};
    assert_true(certificate_decode(certificates_take(&rest), &der));
    assert_string_equal(der.data, "whole");
    assert_int_equal(certificates_take(&rest).len, 0);
}

static int dial_in_sandbox(uint16_t port)
{
    struct address address = address_constant("192.0.2.1");
    struct socket_address peer = socket_address_make(&address, port);
    _cleanup_close_ int fd = socket(AF_INET, SOCK_STREAM, 0);
    return connect(fd, &peer.any, peer.len) ? -errno : 0;
}

static int try_without_nftables(void)
{
    if (unshare(CLONE_NEWUSER))
        return EXIT_SKIPPED;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), SCMP_SYS(socket), 2,
                     SCMP_A0(SCMP_CMP_EQ, AF_NETLINK), SCMP_A2(SCMP_CMP_EQ, NETLINK_NETFILTER));
    struct rules rules = {0};
    struct strings endpoints = {0};
    fd_list sockets = {0};
    hosts_add(&rules.allow, "db.test:4321");
    network_list_loopback(&rules, &(struct strings){0}, &endpoints);
    return seccomp_load(filter) || network_build(&endpoints, &sockets) || dial_in_sandbox(443) ||
           dial_in_sandbox(4321) || dial_in_sandbox(4322) != -ECONNREFUSED;
}

static void without_nftables_the_usual_and_the_named_ports_work(_unused_ void **state)
{
    pid_t child = fork();
    if (!child)
        _exit(try_without_nftables());
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WEXITSTATUS(status) == EXIT_SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_of_the_loopback_allows_the_others),
        cmocka_unit_test(an_answer_is_judged_by_how_its_name_was_allowed),
        cmocka_unit_test(a_lease_reaches_an_internal_address_only_if_it_is_named),
        cmocka_unit_test(learning_with_no_allowed_host_opens_only_public_ones),
        cmocka_unit_test(a_hosts_file_gives_whole_names_outside_comments),
        cmocka_unit_test(the_proxy_variables_are_read_as_curl_reads_them),
        cmocka_unit_test(a_tunnel_reads_no_byte_of_the_destinations),
        cmocka_unit_test(only_whole_certificates_are_taken_from_a_file),
        cmocka_unit_test(without_nftables_the_usual_and_the_named_ports_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
