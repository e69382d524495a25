#include "observe/observer_rig.h"

#include <sodium.h>

#define SIGHTED "\"sightings\""

static void start_with_token(struct observer_rig *rig, const char *sandbox)
{
    _cleanup_free_ char *variables = xformat("A=1|GITHUB_TOKEN=%s|B=2|", rig->token);
    observer_rig_start(rig, sandbox);
    observer_rig_exec(rig, 1, "program|", variables);
    assert_contains(observer_rig_facts(rig), "\"origin\":\"env:GITHUB_TOKEN\"");
}

static const char *send_text(struct observer_rig *rig, const char *text)
{
    observer_rig_send(rig, CHANNEL_TCP, 80, text, strlen(text));
    return observer_rig_facts(rig);
}

static void ask_for(struct observer_rig *rig, const char *name)
{
    _cleanup_(buffer_free) struct buffer query = {0};
    buffer_add(&query, "\0\1\1\0\0\1\0\0\0\0\0\0", 12);
    for (size_t len; *name; name += len + (name[len] == '.')) {
        len = strcspn(name, ".");
        buffer_add_char(&query, (char)len);
        buffer_add(&query, name, len);
    }
    buffer_add(&query, "\0\0\1\0\1", 5);
    observer_rig_send(rig, CHANNEL_UDP, 53, query.data, query.len);
}

/* Every place where watched code chooses text that ends up in a fact. */
static void put_everywhere(struct observer_rig *rig, const char *text)
{
    _cleanup_free_ char *args =
        xformat("%s|--x=%s|https://u:%s@a.test/%s|", text, text, text, text);
    _cleanup_free_ char *variables = xformat("%s_TOKEN=%s|HOME=/%s|", text, rig->token, text);
    _cleanup_free_ char *path = xformat("/tmp/%s/.env|/%s", text, text);
    _cleanup_free_ char *name = xformat("%.60s.x.test", text);
    _cleanup_free_ char *request =
        xformat("POST http://%s.test/%s?%s=%s&u=http://%s.test/ HTTP/1.1\r\nHost: %s\r\n%s: %s\r\n"
                "Content-Length: 999\r\n\r\n{\"%s\": \"%s\"}",
                text, text, text, rig->token, text, text, text, rig->token, text, rig->token);
    struct write_event to_file = {.channel.kind = CHANNEL_FILE};
    struct write_event to_unix = {
        .channel = {.kind = CHANNEL_UNIX, .id.inode = rng_next(&rig->rng)}};

    observer_rig_exec(rig, 1, args, variables);
    observer_rig_feed(rig, (struct event){.type = EVENT_EXEC, .pid = 2}, path, "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_OPEN, .file.error = 2}, path, "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_WRITE, .mark = 1, .write = to_file}, path,
                      "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_WRITE, .mark = 1, .write = to_unix}, path,
                      "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_BLIND}, path, "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_BLOCK}, name, "", 0);
    observer_rig_send(rig, CHANNEL_TCP, 80, request, strlen(request));
    ask_for(rig, name);
}

static void no_fact_holds_a_piece_of_a_value(void **state)
{
    struct observer_rig *rig = *state;
    observer_rig_start(rig, "run");
    for (int round = 0; round < 30; round++) {
        observer_rig_new_token(rig);
        _cleanup_free_ char *variables = xformat("GITHUB_TOKEN=%s|", rig->token);
        observer_rig_exec(rig, 1, "program|", variables);

        char form[128];
        const uint8_t *random = (const uint8_t *)rig->token + 4 + rng_below(&rig->rng, 8);
        size_t len = 20 + rng_below(&rig->rng, 8);
        if (round % 3 == 0)
            sodium_bin2hex(form, sizeof(form), random, len);
        else if (round % 3 == 1)
            sodium_bin2base64(form, sizeof(form), random, len,
                              sodium_base64_VARIANT_URLSAFE_NO_PADDING);
        else
            *(char *)mempcpy(form, random, len) = '\0';
        put_everywhere(rig, form);
        observer_finish(rig->observer);

        const char *facts = observer_rig_facts(rig);
        assert_contains(facts, "\"question\":\"<redacted>");
        for (const char *piece = form; strlen(piece) >= 10; piece++) {
            _cleanup_free_ char *part = xmemdup(piece, 10);
            if (strcasestr(facts, part))
                fail_msg("round %d: %.300s", round, strcasestr(facts, part) - 100);
        }
    }
}

static void short_passwords_are_redacted_from_arguments(void **state)
{
    struct observer_rig *rig = *state;
    observer_rig_start(rig, "run");
    observer_rig_exec(rig, 1, "db|-pT7x9-k2Lq|--password|anything|-u|me:mine|",
                      "PGPASSWORD=T7x9-k2Lq|");
    const char *facts = observer_rig_facts(rig);
    assert_contains(facts,
                    "\"-p<redacted>\",\"--password\",\"<redacted>\",\"-u\",\"me:<redacted>\"");
    assert_contains(facts, "/usr/bin/program");
}

static void labelled_values_are_redacted_though_unknown(void **state)
{
    static const char *const lines[] = {
        "sh|-c|curl -s -u bob:Zq7.x9 a.test; true|",
        "sh|-c|login --password 'Zq7.x9' a.test|",
        "curl|-su|bob:Zq7.x9|a.test|",
        "curl|-ubob:Zq7.x9|a.test|",
        "curl|--user=bob:Zq7.x9|a.test|",
        "curl|-H|Authorization: Bearer Zq7.x9|a.test|",
        "curl|-H|X-Api-Key:Zq7.x9|a.test|",
        "curl|a.test/?api_key=Zq7.x9&page=2|",
        "curl|-d|{\"token\": \"Zq7.x9\"}|a.test|",
        "login|--passphrase|two words Zq7.x9|a.test|",
        "mysql|-pZq7.x9|-ha.test|",
        "login|--password|$Zq7.x9|--token=-Zq7|--secret=/Zq7|-u|bob:@Zq7|a.test|",
        "login|--password=a b;c&d'Zq7|a.test|",
        "curl|-H|Authorization: Digest Zq7|-H|Cookie: a=1; session=Zq7|a.test|",
        "sh|-c|curl -H 'Cookie: a=1; b=Zq7' -d '{\"password\": \"a Zq7\"}' a.test|",
    };
    struct observer_rig *rig = *state;
    observer_rig_start(rig, "run");
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        observer_rig_exec(rig, 1, lines[i], "");
        const char *facts = observer_rig_facts(rig);
        assert_lacks(facts, "Zq7");
        assert_contains(facts, "a.test");
    }
    observer_rig_exec(rig, 1, "cc|-pthread|-u|main|--token|-v|token=$T|X-Token: Bearer $T|", "");
    assert_lacks(observer_rig_facts(rig), "<redacted>");
}

static void watched_code_cannot_give_a_known_value_a_home(void **state)
{
    struct observer_rig *rig = *state;
    start_with_token(rig, "run");
    _cleanup_free_ char *plain = xformat("U=https://me:%s@evil.test/|", rig->token);
    _cleanup_free_ char *padded = xformat("U=https://me:x%s.y@evil.test/|", rig->token);
    observer_rig_exec(rig, 2, "program|", plain);
    observer_rig_exec(rig, 3, "program|", padded);
    assert_lacks(observer_rig_facts(rig), "evil.test");
}

static void a_value_from_one_sandbox_matches_only_there(void **state)
{
    struct observer_rig *rig = *state;
    rig->cgroup = UINT64_MAX - 1;
    start_with_token(rig, NULL);
    assert_contains(send_text(rig, rig->token), SIGHTED);

    rig->cgroup = UINT64_MAX - 2;
    observer_rig_exec(rig, 1, "program|", "");
    assert_lacks(send_text(rig, rig->token + strlen("ghp_")), SIGHTED);
    /* By its shape it shows anywhere, but it says nothing of the other sandbox. */
    assert_contains(send_text(rig, rig->token), "\"origin\":\"unknown\"");
}

static void invented_secrets_push_out_neither_the_first_nor_the_last(void **state)
{
    struct observer_rig *rig = *state;
    start_with_token(rig, "run");
    _cleanup_free_ char *first = xstrdup(rig->token);
    for (int i = 0; i < 1300; i++) {
        observer_rig_new_token(rig);
        _cleanup_free_ char *variables = xformat("GITHUB_TOKEN=%s|", rig->token);
        observer_rig_exec(rig, 1, "program|", variables);
    }
    observer_finish(rig->observer);
    assert_contains(observer_rig_facts(rig), "\"cause\":\"secrets_evicted\"");
    assert_contains(send_text(rig, first), SIGHTED);
    assert_contains(send_text(rig, rig->token), SIGHTED);
}

static void a_sighting_says_where_in_the_request_it_was(void **state)
{
    struct observer_rig *rig = *state;
    start_with_token(rig, "run");
    _cleanup_free_ char *request = xformat("POST /a?key=%s HTTP/1.1\r\nHost: A.test:80\r\nX-Key: "
                                           "%s\r\nContent-Length: 45\r\n\r\nnote=%s",
                                           rig->token, rig->token, rig->token);
    const char *facts = send_text(rig, request);
    assert_contains(facts, "\"host\":\"a.test\"");
    assert_contains(facts, "\"place\":\"query\",\"name\":\"key\"");
    assert_contains(facts, "\"place\":\"header\",\"name\":\"x-key\"");
    assert_contains(facts, "\"place\":\"body\",\"name\":\"note\"");
}

static void a_value_is_found_across_dns_queries(void **state)
{
    struct observer_rig *rig = *state;
    start_with_token(rig, "run");
    for (size_t at = 0; at < 40; at += 5) {
        _cleanup_free_ char *name = xformat("%zu.%.5s.tunnelling.x.test", at, rig->token + at);
        ask_for(rig, name);
    }
    const char *facts = observer_rig_facts(rig);
    assert_contains(facts, SIGHTED);
    assert_lacks(facts, rig->token + 35);
}

static void getenv_in_order(struct observer_rig *rig, const char *before, const char *after)
{
    _cleanup_free_ char *first = xformat("GITHUB_TOKEN|%s", before);
    _cleanup_free_ char *second = xformat("%s|GITHUB_TOKEN", after);
    observer_rig_feed(rig, (struct event){.type = EVENT_GETENV}, first, "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_GETENV}, second, "", 0);
}

static void a_getenv_between_both_neighbours_is_a_listing(void **state)
{
    struct observer_rig *rig = *state;
    start_with_token(rig, "run");
    getenv_in_order(rig, "A", "B");
    assert_contains(observer_rig_facts(rig), "\"listing\":true");
    getenv_in_order(rig, "A", "PATH");
    getenv_in_order(rig, "PATH", "B");
    const char *facts = observer_rig_facts(rig);
    assert_contains(facts, "\"type\":\"getenv\"");
    assert_lacks(facts, "listing");
}

static void a_runtime_leaves_the_set_up_to_the_program_that_it_starts(void **state)
{
    struct observer_rig *rig = *state;
    rig->cgroup = UINT64_MAX - 1;
    observer_rig_start(rig, NULL);
    observer_rig_feed(rig, (struct event){.type = EVENT_EXEC}, "/usr/sbin/runc|/", "", 0);
    observer_rig_exec(rig, 1, "program|", "HTTPS_PROXY=first.test:1|");
    observer_rig_feed(rig, (struct event){.type = EVENT_EXEC}, "/usr/sbin/runc|/", "", 0);
    observer_rig_exec(rig, 1, "program|", "HTTPS_PROXY=later.test:1|");
    const char *facts = observer_rig_facts(rig);
    assert_contains(facts, "first.test:1");
    assert_lacks(facts, "later.test");
}

static void an_exec_that_was_cut_short_is_a_gap(void **state)
{
    struct observer_rig *rig = *state;
    observer_rig_start(rig, "run");
    observer_rig_feed(rig, (struct event){.type = EVENT_ARGS}, "", "program\0A=", 10);
    struct process_event exec = {.args_size = 8, .total_size = 5000};
    observer_rig_feed(rig, (struct event){.type = EVENT_EXEC, .process = exec}, "/bin/x|/", "", 0);
    assert_contains(observer_rig_facts(rig), "\"cause\":\"exec_truncated\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        observer_test(no_fact_holds_a_piece_of_a_value),
        observer_test(short_passwords_are_redacted_from_arguments),
        observer_test(labelled_values_are_redacted_though_unknown),
        observer_test(watched_code_cannot_give_a_known_value_a_home),
        observer_test(a_value_from_one_sandbox_matches_only_there),
        observer_test(invented_secrets_push_out_neither_the_first_nor_the_last),
        observer_test(a_sighting_says_where_in_the_request_it_was),
        observer_test(a_value_is_found_across_dns_queries),
        observer_test(a_getenv_between_both_neighbours_is_a_listing),
        observer_test(a_runtime_leaves_the_set_up_to_the_program_that_it_starts),
        observer_test(an_exec_that_was_cut_short_is_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
