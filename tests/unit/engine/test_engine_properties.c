/* What holds for any stream of facts. */
#include <inttypes.h>

#include "base/table.h"
#include "engine/common/timer.h"
#include "engine/rig.h"

#define SEEDS 12
#define STEPS 1500

#define PICK(rng, array) (array)[rng_below(rng, ARRAY_SIZE(array))]

static const char *const addresses[] = {HUB, CLOUD, PROXY, COLLECTOR, MODELS, "10.0.0.1"};
static const char *const names[] = {NULL,           NULL,
                                    "api.hub.test", "collector.test",
                                    "a.internal",   "0a1b2c3d4e5f6a7b8c9d0e1f2a3b.collector.test"};
static const char *const kinds[] = {"hub", "cloud", "dotenv", "netrc", "ssh-key", NULL};
static const char *const programs[] = {"/bin/bash", "/usr/bin/hub", "journal", "app", NULL};

struct makings {
    struct sighting sightings[2];
    fingerprint_t fingerprints[2];
};

static struct send_fact random_send(struct rng *rng, sighting_list sightings)
{
    struct send_fact send = {.sightings = sightings, .port = 3128, .target_port = 443};
    send.exit = rng_below(rng, 2) ? EXIT_NETWORK : rng_below(rng, 4);
    send.connection = rng_below(rng, 4);
    send.address = rig_address(PICK(rng, addresses));
    send.tls = rng_below(rng, 4);
    send.question = PICK(rng, names);
    send.host = PICK(rng, names);
    send.target = rng_below(rng, 4) ? NULL : PICK(rng, names);
    send.method = rng_below(rng, 4) ? "GET" : "CONNECT";
    send.path = rng_below(rng, 2) ? "/metrics" : "/v1/models";
    send.blocked = !rng_below(rng, 10);
    return send;
}

static struct fact random_fact(struct rng *rng, struct makings *makings)
{
    static const enum fact_type types[] = {
        FACT_FORK, FACT_EXEC, FACT_EXIT,  FACT_OPEN,  FACT_READ,    FACT_GETENV,
        FACT_PUT,  FACT_PUT,  FACT_TAKE,  FACT_RESET, FACT_CONNECT, FACT_SEND,
        FACT_SEND, FACT_SENT, FACT_BLOCK, FACT_TAKE,
    };
    for (size_t i = 0; i < 2; i++) {
        makings->fingerprints[i] = 1 + rng_below(rng, RIG_CREDENTIALS + 1);
        makings->sightings[i] = (struct sighting){makings->fingerprints[i], "plain",
                                                  rng_below(rng, 5), "authorization"};
    }
    sighting_list sightings = {makings->sightings, rng_below(rng, 3) ? 0 : 1 + rng_below(rng, 2)};
    fingerprint_list secrets = {makings->fingerprints, rng_below(rng, 3)};
    uint64_t number = 1 + rng_below(rng, 8);

    struct fact fact = {.type = PICK(rng, types)};
    if (fact.type == FACT_FORK)
        fact.fork.parent = (struct process_id){number, 7};
    else if (fact.type == FACT_EXEC)
        fact.exec = (struct exec_fact){.executable = PICK(rng, programs),
                                       .environment = secrets,
                                       .sightings = sightings,
                                       .opaque_args = number % 2};
    else if (fact.type == FACT_OPEN || fact.type == FACT_READ)
        fact.read = (struct read_fact){number % 4, PICK(rng, kinds), "file:/x", number,
                                       .credentials = secrets};
    else if (fact.type == FACT_GETENV)
        fact.getenv = (struct getenv_fact){"X", secrets, number == 1};
    else if (fact.type >= FACT_PUT && fact.type <= FACT_RESET)
        fact.channel =
            (struct channel_fact){number, number % 4, "127.0.0.1:80", number < 3, sightings};
    else if (fact.type != FACT_EXIT)
        fact.send = random_send(rng, sightings);
    return fact;
}

static void ask_everything(struct fact fact)
{
    fact.sandbox = rig.sandbox;
    engine_process_is_marked(rig.engine, fact.process);
    engine_channel_is_marked(rig.engine, fact.process.pid);
    if (fact.type == FACT_SEND)
        engine_send_is_leak(rig.engine, &fact);
}

/* A live run advances the clock and asks questions. A replay does neither. */
static char *play(uint64_t seed, bool live, const char *rules)
{
    struct rng rng = {seed};
    rig_start(rules);
    for (int step = 0; step < STEPS; step++) {
        struct makings makings;
        struct fact fact = random_fact(&rng, &makings);
        fact.process = (struct process_id){1 + rng_below(&rng, 8), 7};
        uint64_t pause = UINT64_C(1) << rng_below(&rng, step % 100 ? 28 : 40);
        if (live) {
            rig_wait(pause);
            ask_everything(fact);
        } else {
            rig.now += pause;
        }
        rig.sandbox = rng_below(&rng, 10) ? "box" : "other";
        rig_feed(fact.process.pid, fact);
        if (!rng_below(&rng, 500))
            rig_feed(0, (struct fact){.type = FACT_SANDBOX_END});
    }
    struct buffer out = {0};
    const struct kept_summary *end = rig_end();
    array_each(kept, &rig.alerts)
        buffer_format(&out, "%s %s %" PRIu64 " %s | %s | %s | %s\n", kept->id, kept->incident,
                      kept->alert.count, kept->line, kept->message, kept->proof, kept->path);
    buffer_format(&out, "%s %" PRIu64, end->reasons, end->summary.repeats);
    return buffer_take(&out);
}

static void a_replay_equals_the_live_run(_unused_ void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        _cleanup_free_ char *live = play(seed, true, NULL);
        _cleanup_free_ char *replayed = play(seed, false, NULL);
        assert_true(rig.alerts.count > 50);
        assert_string_equal(live, replayed);
    }
}

static void ids_are_unique(_unused_ void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        free(play(seed, false, NULL));
        _cleanup_(table_free) struct table *ids = table_new(SIZE_MAX, NULL);
        array_each(kept, &rig.alerts) {
            assert_null(table_peek(ids, TEXT_KEY(kept->id)));
            table_put(ids, TEXT_KEY(kept->id), kept);
        }
    }
}

static char *ids_but_of_rule(const char *rule)
{
    struct buffer out = {0};
    array_each(kept, &rig.alerts) {
        if (strncmp(kept->line, rule, strlen(rule)) != 0)
            buffer_format(&out, "%s %s\n", kept->id, kept->line);
    }
    return buffer_take(&out);
}

static void an_exception_leaves_other_rules_alone(_unused_ void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        free(play(seed, false, NULL));
        _cleanup_free_ char *before = ids_but_of_rule("getenv-flow ");
        free(play(seed, false, "'exceptions': [{'rule': 'getenv-flow', 'reason': 'r'}]"));
        _cleanup_free_ char *after = ids_but_of_rule("no such rule");
        assert_string_equal(before, after);
    }
}

static void a_foreign_value_is_never_swallowed(_unused_ void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct rng rng = {seed};
        rig_start(NULL);
        for (uint64_t step = 0; step < STEPS; step++) {
            struct makings makings;
            rig_feed(1 + rng_below(&rng, 8), random_fact(&rng, &makings));
            if (step % 10)
                continue;
            rig_fork(100 + step, 1 + rng_below(&rng, 8));
            rig_send(100 + step, COLLECTOR, .sightings = SEEN(BEARER(TOKEN)));
        }
        rig_end();
        size_t caught = 0;
        array_each(kept, &rig.alerts)
            caught += kept->alert.process.id.pid >= 100 && kept->alert.evidence == EVIDENCE_VALUE;
        assert_int_equal(caught, STEPS / 10);
    }
}

static void timers_fire_in_order(_unused_ void **state)
{
    struct rng rng = {1};
    struct timer all[100] = {0};
    _cleanup_(timers_free) struct timers timers = {0};
    for (int step = 0; step < 20000; step++) {
        struct timer *timer = &PICK(&rng, all);
        timers_set(&timers, timer, rng_below(&rng, 4) ? rng_below(&rng, 50) : NEVER);
        const struct timer *first = NULL;
        for (timer = all; timer < all + ARRAY_SIZE(all); timer++) {
            if (timer->position && (!first || timer->due < first->due ||
                                    (timer->due == first->due && timer->order < first->order)))
                first = timer;
        }
        assert_ptr_equal(timers_first(&timers), first);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_replay_equals_the_live_run),
        rig_test(ids_are_unique),
        rig_test(an_exception_leaves_other_rules_alone),
        rig_test(a_foreign_value_is_never_swallowed),
        rig_test(timers_fire_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
