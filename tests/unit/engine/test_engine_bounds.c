/* Grouping, floods, and the verdict. */
#include "base/text.h"
#include "engine/bounds.h"
#include "engine/rig.h"
#include "engine/state.h"

static void a_dump_is_one_prompt_alert(_unused_ void **state)
{
    for (fingerprint_t secret = 100; secret < 120; secret++) {
        rig_learn(secret, secret % 2 ? "hub" : "generic", "env:X");
        rig_send(1, COLLECTOR, .sightings = SEEN(IN_BODY(secret)));
    }
    rig_wait(SECOND);
    assert_int_equal(rig.alerts.count, 1);
    assert_int_equal(rig_last()->alert.credentials.count, 20);
    assert_int_equal(rig_last()->alert.severity, SEVERITY_CRITICAL);
    assert_in_range(rig_last()->raised - rig_last()->alert.time, 0, 20 * MILLISECOND);
    assert_string_equal(rig_last()->message,
                        "a secret and 19 other secrets went to collector.test:443");
}

static void a_slow_dump_is_one_incident(_unused_ void **state)
{
    for (fingerprint_t secret = 100; secret < 120; secret++) {
        rig_learn(secret, "hub", "env:X");
        rig_leave(1, EXIT_STDOUT, .sightings = SEEN(RAW(secret)));
        rig_wait(50 * MILLISECOND);
    }
    rig_end();
    size_t named = 0;
    array_each(kept, &rig.alerts) {
        named += kept->alert.credentials.count;
        assert_string_equal(kept->incident, rig.alerts.items[0].id);
    }
    assert_int_equal(named, 20);
    assert_int_equal(rig.alerts.count, 3);
}

static void repeats_are_counted_and_come_back_in_time(_unused_ void **state)
{
    for (int i = 0; i < 10; i++) {
        rig_send(1, COLLECTOR, .sightings = SEEN(IN_BODY(TOKEN)));
        rig_send(1, COLLECTOR, .sightings = SEEN(IN_BODY(TOKEN)));
        rig_wait(SECOND);
    }
    assert_alerts("secret-sent-elsewhere network 1");
    assert_int_equal(rig_last()->alert.count, 2);
    rig_wait(REPEAT_LIFETIME);
    rig_send(1, COLLECTOR, .sightings = SEEN(IN_BODY(TOKEN)));
    assert_alerts("secret-sent-elsewhere network 1");
    assert_int_equal(rig_end()->summary.repeats, 18);
}

static void distinct_leaks_are_all_reported(_unused_ void **state)
{
    for (uint16_t i = 1; i <= 2000; i++) {
        rig_send(1 + i, COLLECTOR, .sightings = SEEN(IN_BODY(TOKEN)));
        rig_send(1, COLLECTOR, .port = i, .sightings = SEEN(IN_BODY(TOKEN)));
    }
    assert_int_equal(rig_end()->summary.alerts[SEVERITY_CRITICAL], 4000);
    assert_int_equal(rig.alerts.count, 4000);
}

static void a_noisy_sandbox_is_held_back_alone(_unused_ void **state)
{
    for (uint64_t pid = 2; pid < 8002; pid++)
        rig_send(pid, COLLECTOR, .sightings = SEEN(IN_BODY(TOKEN)));
    rig_send(1, COLLECTOR, .sightings = SEEN(IN_BODY(SIGNER)));
    rig_enter("quiet");
    rig_send(9000, COLLECTOR, .sightings = SEEN(IN_BODY(TOKEN)));

    const struct kept_summary *whole = rig_end();
    assert_in_range(rig.alerts.count, 5000, 5010);
    assert_int_equal(rig.alerts.count + whole->summary.lost, 8002);
    assert_non_null(strstr(whole->reasons, "alerts_withheld"));
    assert_string_equal(rig_last()[-1].line, "secret-sent-elsewhere network 2");
    assert_int_equal(rig_last()->alert.process.id.pid, 9000);
}

static void fake_secrets_do_not_push_out_real_ones(_unused_ void **state)
{
    for (fingerprint_t fake = 100; fake < 100 + 3 * MAX_CREDENTIALS; fake++)
        rig_learn(fake, "generic", "env:FAKE");
    rig_send(1, HUB, .sightings = SEEN(BEARER(TOKEN)));
    assert_quiet();
    rig_send(1, COLLECTOR, .sightings = SEEN(IN_BODY(MAX_CREDENTIALS)));
    assert_alerts("unknown-home-secret-leaked network 4096");
    assert_int_equal(pinned_lru_count(&rig.engine->latest->known.credentials.by_fingerprint),
                     MAX_CREDENTIALS);
    assert_string_equal(rig_end()->reasons, "credentials_evicted: 8197 lost");
}

static void marked_files_do_not_push_out_others_unnoticed(_unused_ void **state)
{
    rig_read(1, "cloud", "/cloud", SIGNER);
    rig_put(1, 1, HOP_FILE);
    rig_enter("noisy");
    rig_read(2, "cloud", "/cloud", SIGNER);
    uint64_t last = 2 * MAX_CHANNELS;
    for (uint64_t file = 2; file <= last; file++)
        rig_put(2, file, HOP_FILE);
    assert_true(engine_channel_is_marked(rig.engine, 1));
    assert_true(engine_channel_is_marked(rig.engine, 2));
    assert_true(engine_channel_is_marked(rig.engine, last));

    assert_int_equal(rig_end()->summary.verdict, VERDICT_INCONCLUSIVE);
    assert_string_equal(rig.summaries.items[0].sandbox, "box");
    assert_int_equal(rig.summaries.items[0].summary.verdict, VERDICT_CLEAN);
    assert_string_equal(rig.summaries.items[1].reasons, "channels_evicted: 16383 lost");
}

static void a_mark_that_carries_too_much_keeps_its_ends(_unused_ void **state)
{
    static fingerprint_t fakes[MAX_NAMED];
    rig_read(1, "cloud", "/first", SIGNER);
    for (size_t file = 0; file < MAX_MARK_ENTRIES; file++) {
        for (size_t i = 0; i < MAX_NAMED; i++)
            fakes[i] = 100 + file + i;
        rig_feed(1, (struct fact){FACT_READ,
                                  .read = {.kind = "cloud", .credentials = {fakes, MAX_NAMED}}});
    }
    rig_read(1, "cloud", "/last", TOKEN);
    rig_send(1, COLLECTOR);
    assert_non_null(strstr(rig_end()->reasons, "marks_evicted"));
    assert_non_null(strstr(rig.alerts.items[0].line, "credential-flow network 2,"));
    assert_true(text_ends_with(rig_last()->line, ",1"));
}

static void short_processes_leave_nothing_behind(_unused_ void **state)
{
    for (uint64_t pid = 2; pid < 2 * MAX_CHANNELS; pid++) {
        rig_spawn(pid, pid - 1, "app");
        rig_read(pid, "cloud", "/cloud", SIGNER);
        rig_put(pid, pid, HOP_PIPE);
        rig_exit(pid - 1);
        rig_wait(SECOND);
    }
    assert_in_range(table_count(rig.engine->processes.table), 1, MAX_EXITED + 2);
    assert_in_range(pinned_lru_count(&rig.engine->latest->channels.owned), 1,
                    2 * MARK_LIFETIME / SECOND);
    assert_int_equal(rig_end()->summary.verdict, VERDICT_CLEAN);
}

static void pipes_that_are_done_with_make_room(_unused_ void **state)
{
    rig_read(1, "cloud", "/cloud", SIGNER);
    rig_put(1, 1, HOP_PIPE);
    for (uint64_t pid = 2; pid < 2 * MAX_CHANNELS; pid++) {
        rig_fork(pid, 1);
        rig_put(pid, pid, HOP_PIPE);
        rig_take(1, pid);
        rig_exit(pid);
    }
    assert_true(engine_channel_is_marked(rig.engine, 1));
    assert_in_range(pinned_lru_count(&rig.engine->latest->channels.owned), 1, 1000);
    assert_int_equal(rig_end()->summary.verdict, VERDICT_CLEAN);
}

static void a_long_way_keeps_both_its_ends(_unused_ void **state)
{
    rig_read(1, "cloud", "/cloud", SIGNER);
    for (uint64_t pid = 2; pid < 200; pid++) {
        rig_put(pid - 1, pid, HOP_PIPE);
        rig_spawn(pid, pid - 1, pid == 199 ? "last" : "link");
        rig_take(pid, pid);
    }
    rig_send(199, COLLECTOR);
    assert_alerts("credential-flow network 2");
    assert_non_null(strstr(rig_last()->path, "file:/cloud > /bin/bash > pipe > link"));
    assert_non_null(strstr(rig_last()->path, "pipe > last > collector.test:443"));
    assert_int_equal(rig_last()->alert.ancestors.count, MAX_ANCESTORS);
}

static void a_gap_keeps_a_verdict_from_being_clean(_unused_ void **state)
{
    rig_feed(0, (struct fact){FACT_GAP, .gap = {"io_uring", "data was not seen", 0}});
    rig_enter("other");
    rig.sandbox = NULL;
    rig_feed(0, (struct fact){FACT_GAP, .gap = {"queue_full", NULL, 3}});
    rig.sandbox = "other";
    rig_feed(0, (struct fact){.type = FACT_SANDBOX_END});
    assert_string_equal(rig.summaries.items[0].reasons, "queue_full: 3 lost");
    assert_false(rig.summaries.items[0].summary.final);

    const struct kept_summary *whole = rig_end();
    assert_string_equal(whole->reasons, "queue_full: 3 lost; io_uring: data was not seen");
    assert_int_equal(whole->summary.verdict, VERDICT_INCONCLUSIVE);
    assert_int_equal(whole->summary.lost, 3);
    assert_true(whole->summary.final);
}

static enum verdict verdict_after_unread_tls(const char *address, fingerprint_list held)
{
    rig_start("'allow': ['cloud.test']");
    rig_exec(2, .executable = "agent", .environment = held);
    rig_send(2, address, .tls = TLS_UNREAD);
    assert_non_null(strstr(rig_end()->unread, "agent to "));
    return rig.summaries.items[0].summary.verdict;
}

static void unread_tls_matters_with_a_secret_and_an_unknown_host(_unused_ void **state)
{
    fingerprint_list token = ITEMS(fingerprint_t, TOKEN);
    assert_int_equal(verdict_after_unread_tls(COLLECTOR, token), VERDICT_INCONCLUSIVE);
    assert_int_equal(verdict_after_unread_tls(HUB, token), VERDICT_CLEAN);
    assert_int_equal(verdict_after_unread_tls(CLOUD, token), VERDICT_CLEAN);
    assert_int_equal(verdict_after_unread_tls(COLLECTOR, (fingerprint_list){0}), VERDICT_CLEAN);
}

/* An expected reader reads tokens for the hub and then one that is not, and sends to the hub. */
static const struct kept_summary *made_data_after_reading(fingerprint_t tokens)
{
    rig_start(NULL);
    rig_exec(2, .executable = "/usr/bin/hub");
    for (fingerprint_t token = 100; token < 100 + tokens; token++) {
        rig_learn(token, "hub", "file:/hub");
        rig_read(2, "hub", "/hub", token);
    }
    rig_read(2, "hub", "/hub", BARE);
    rig_send(2, HUB, .content = READING_OPAQUE, .opaque_size = 48, .made_size = 48);
    return rig_end();
}

static void a_secret_that_a_holder_has_no_room_for_is_no_silence(_unused_ void **state)
{
    assert_int_equal(made_data_after_reading(10)->summary.verdict, VERDICT_ALERTS);
    const struct kept_summary *summary = made_data_after_reading(100);
    assert_int_equal(summary->summary.verdict, VERDICT_INCONCLUSIVE);
    assert_non_null(strstr(summary->reasons, "secrets_untracked: /usr/bin/hub to api.hub.test"));
}

static void an_environment_that_is_cut_short_is_no_silence(_unused_ void **state)
{
    static fingerprint_t secrets[MAX_NAMED + 1] = {[MAX_NAMED] = BARE};
    for (size_t i = 0; i < MAX_NAMED; i++)
        rig_learn(secrets[i] = 100 + i, "hub", "env:HUB_TOKEN");
    rig_exec(2, .executable = "script", .environment = {secrets, ARRAY_SIZE(secrets)});
    rig_send(2, HUB, .content = READING_OPAQUE, .opaque_size = 48, .made_size = 48);
    assert_non_null(strstr(rig_end()->reasons, "secrets_untracked"));
}

static void a_variable_with_too_many_secrets_is_a_loss(_unused_ void **state)
{
    static fingerprint_t secrets[MAX_NAMED + 1];
    for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
        secrets[i] = 100 + i;
    rig_feed(1, (struct fact){FACT_GETENV, .getenv = {"ALL", {secrets, ARRAY_SIZE(secrets)}}});
    assert_string_equal(rig_end()->reasons, "marks_evicted: 1 lost");
}

static void a_sandbox_learns_that_another_evicted_its_process(_unused_ void **state)
{
    rig_read(1, "cloud", "/cloud", SIGNER);
    rig_enter("noisy");
    for (uint64_t pid = 2; pid < 2 + MAX_PROCESSES; pid++)
        rig_feed(pid, (struct fact){.type = FACT_FORK});
    assert_false(engine_process_is_marked(rig.engine, (struct process_id){1, 7}));
    rig_end();
    assert_string_equal(rig.summaries.items[0].sandbox, "box");
    assert_string_equal(rig.summaries.items[0].reasons, "processes_evicted: 1 lost");
}

static void a_count_with_too_many_processes_upstream_is_a_loss(_unused_ void **state)
{
    rig_start("'rules': [{'id': 'many', 'severity': 'low', 'count': {'along': 'flow', 'within': 60,"
              "'match': {'fact': 'read'}, 'at_least': 90}}]");
    for (uint64_t pid = 100; pid < 200; pid++) {
        rig_read(pid, "cloud", "/cloud", pid);
        rig_put(pid, pid, HOP_PIPE);
        rig_take(2, pid);
    }
    rig_read(2, "cloud", "/cloud", SIGNER);
    assert_string_equal(rig_end()->reasons, "sequences_evicted: 1 lost");
}

static void count_credential(const struct alert_credential *credential, void *context)
{
    *(size_t *)context += credential->rotate != NULL;
}

static void a_sandbox_lists_what_it_holds(_unused_ void **state)
{
    size_t count = 0;
    assert_int_equal(engine_list_credentials(rig.engine, "none", 2, count_credential, &count), 0);
    assert_int_equal(engine_list_credentials(rig.engine, "box", 2, count_credential, &count),
                     RIG_CREDENTIALS - 2);
    assert_int_equal(count, 2);
    assert_string_equal(rig_end()->sandbox, "box");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_dump_is_one_prompt_alert),
        rig_test(a_slow_dump_is_one_incident),
        rig_test(repeats_are_counted_and_come_back_in_time),
        rig_test(distinct_leaks_are_all_reported),
        rig_test(a_noisy_sandbox_is_held_back_alone),
        rig_test(fake_secrets_do_not_push_out_real_ones),
        rig_test(marked_files_do_not_push_out_others_unnoticed),
        rig_test(a_mark_that_carries_too_much_keeps_its_ends),
        rig_test(short_processes_leave_nothing_behind),
        rig_test(pipes_that_are_done_with_make_room),
        rig_test(a_long_way_keeps_both_its_ends),
        rig_test(a_gap_keeps_a_verdict_from_being_clean),
        rig_test(unread_tls_matters_with_a_secret_and_an_unknown_host),
        rig_test(a_secret_that_a_holder_has_no_room_for_is_no_silence),
        rig_test(an_environment_that_is_cut_short_is_no_silence),
        rig_test(a_variable_with_too_many_secrets_is_a_loss),
        rig_test(a_sandbox_learns_that_another_evicted_its_process),
        rig_test(a_count_with_too_many_processes_upstream_is_a_loss),
        rig_test(a_sandbox_lists_what_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
