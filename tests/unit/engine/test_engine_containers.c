/* Rules, exceptions and allowlists that select containers, and the runtimes that carry their data.
 */
#include "engine/rig.h"

enum {
    WEB = 10,
    SIDECAR,
    HOST
};

static void start_pod(const char *rules)
{
    rig_start(rules);
    struct container_fact pod = {
        .pod = "web-0", .namespace = "shop", .pod_labels = TEXTS("tier=front")};
    struct container_fact web = pod, sidecar = pod;
    web.id = "aa11";
    web.name = "web";
    web.image = "docker.io/library/nginx:1.27";
    web.labels = (text_list)TEXTS("team=blue");
    sidecar.id = "bb22";
    sidecar.name = "sidecar";
    sidecar.image = "registry.test:5000/log@sha256:cc33";
    rig_feed(0, (struct fact){FACT_CONTAINER, .container = web});
    rig_feed(0, (struct fact){FACT_CONTAINER, .container = sidecar});
    rig_exec(WEB, .executable = "/app", .container = "aa11");
    rig_exec(SIDECAR, .executable = "/app", .container = "bb22");
    rig_exec(HOST, .executable = "/app");
}

/* A letter for each of the three processes whose request raises an alert. */
static const char *alerted(void)
{
    static char letters[4];
    char *end = letters;
    for (int pid = WEB; pid <= HOST; pid++) {
        rig_send(pid, COLLECTOR, .sightings = SEEN(IN_BODY(TOKEN)));
        if (*rig_alerts())
            *end++ = "wsh"[pid - WEB];
    }
    *end = '\0';
    return letters;
}

static void an_exception_selects_by_each_field(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"'container': 'web'", "sh"},
        {"'container': 'bb*'", "wh"},
        {"'image': 'nginx'", "sh"},
        {"'image': 'nginx:1.*'", "sh"},
        {"'image': 'docker.io/library/nginx'", "sh"},
        {"'image': 'registry.test:5000/log'", "wh"},
        {"'image': 'registry.test'", "wsh"},
        {"'pod': 'web-*', 'namespace': 'shop'", "h"},
        {"'namespace': 'other'", "wsh"},
        {"'label': 'tier=front'", "h"},
        {"'label': 'team=*'", "sh"},
        {"'pod': '*', 'not': {'container': 'web'}", "wh"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        _cleanup_free_ char *rules = xformat("'exceptions': [{'reason': 'r', %s}]", cases[i][0]);
        start_pod(rules);
        assert_string_equal(alerted(), cases[i][1]);
    }
}

static void a_child_is_in_its_parents_container(_unused_ void **state)
{
    start_pod("'exceptions': [{'reason': 'r', 'container': 'web'}]");
    rig_fork(20, WEB);
    rig_send(20, COLLECTOR, .sightings = SEEN(IN_BODY(TOKEN)));
    assert_quiet();
}

static void an_allowlist_adds_to_the_common_one(_unused_ void **state)
{
    start_pod("'allow': ['cloud.test', {'hosts': 'collector.test', 'container': 'web'}],"
              "'rules': [{'id': 'out', 'severity': 'low',"
              "           'match': {'fact': 'send', 'allowed': false}}]");
    rig_send(WEB, COLLECTOR);
    rig_send(WEB, CLOUD);
    rig_send(SIDECAR, CLOUD);
    assert_quiet();
    rig_send(SIDECAR, COLLECTOR);
    assert_alerts("out network");
}

static void hand_over(uint64_t pid)
{
    rig_leave(pid, EXIT_NETWORK, .transport = TRANSPORT_UNIX, .socket_path = "/run/other.sock",
              .sightings = SEEN(RAW(TOKEN)));
}

static void a_runtime_may_pass_a_secret_on_within_the_machine(_unused_ void **state)
{
    start_pod(NULL);
    rig_exec(30, .executable = "/usr/bin/dockerd", .installed = true);
    hand_over(30);
    assert_quiet();
    rig_send(30, COLLECTOR, .sightings = SEEN(IN_BODY(TOKEN)));
    assert_string_not_equal(rig_alerts(), "");

    rig_exec(31, .executable = "/usr/bin/dockerd", .installed = true, .container = "aa11");
    rig_exec(32, .executable = "/tmp/dockerd");
    for (int impostor = 31; impostor <= 32; impostor++) {
        hand_over(impostor);
        assert_string_not_equal(rig_alerts(), "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(an_exception_selects_by_each_field),
        rig_test(a_child_is_in_its_parents_container),
        rig_test(an_allowlist_adds_to_the_common_one),
        rig_test(a_runtime_may_pass_a_secret_on_within_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
