/* What a send fact states of its message: who made its opaque parts, and what was not read. */
#include <sodium.h>
#include <unistd.h>

#include "observe/observer_rig.h"

#define BLOB_LEN 200
#define MADE "\"made_size\""
#define UNSURE "\"unsure_size\""

static void exec_in(struct observer_rig *rig, const char *executable, const char *args)
{
    _cleanup_free_ char *variables = xformat("GITHUB_TOKEN=%s|", rig->token);
    observer_rig_run(rig, (uint32_t)getpid(), executable, args, variables);
}

static void start(struct observer_rig *rig, const char *executable, char blob[BLOB_LEN + 1])
{
    observer_rig_start(rig, "run");
    rig->pid = (uint32_t)getpid();
    exec_in(rig, executable, "program|");
    rng_text(&rig->rng, blob, BLOB_LEN, ALNUM);
}

static const char *post(struct observer_rig *rig, const char *body)
{
    _cleanup_free_ char *request = xformat(
        "POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: %zu\r\n\r\n%s", strlen(body), body);
    observer_rig_facts(rig);
    observer_rig_send(rig, CHANNEL_TCP, 80, request, strlen(request));
    return observer_rig_facts(rig);
}

static void read_input(struct observer_rig *rig, enum channel_kind kind, uint16_t flags,
                       const char *path, const char *data)
{
    /* The rig's sensor gives every file the id 0. */
    struct channel channel = {.kind = kind, .id.inode = path != rig->file};
    struct event event = {.type = EVENT_INPUT, .flags = flags, .write.channel = channel};
    observer_rig_feed(rig, event, path, data, strlen(data));
}

static void a_script_made_what_it_never_read(void **state)
{
    char blob[BLOB_LEN + 1];
    start(*state, "/usr/bin/python3.11", blob);
    read_input(*state, CHANNEL_PIPE, 0, "", "Linux machine 6.1.0 x86_64 GNU/Linux\n");
    assert_contains(post(*state, blob), MADE);
    /* It has had an answer now, which could have held this one. */
    assert_contains(post(*state, blob), UNSURE);
}

static const char *post_numbers(struct observer_rig *rig, const char *text, unsigned bound)
{
    _cleanup_(buffer_free) struct buffer list = {0};
    for (size_t i = 0; i < (text ? strlen(text) : BLOB_LEN); i++)
        buffer_format(&list, "%zu,", text ? (size_t)text[i] : rng_below(&rig->rng, bound));
    exec_in(rig, "/usr/bin/node", "node|");
    return post(rig, list.data);
}

static void a_list_of_numbers_is_judged_by_the_bytes_that_it_spells(void **state)
{
    struct observer_rig *rig = *state;
    char blob[BLOB_LEN + 1];
    start(rig, "/usr/bin/node", blob);
    assert_contains(post_numbers(rig, NULL, 256), MADE);
    assert_lacks(post_numbers(rig, NULL, 101), MADE);
    assert_lacks(post_numbers(rig, NULL, 5000), MADE);
    assert_contains(post(rig, rng_text(&rig->rng, blob, BLOB_LEN, "0123456789")), UNSURE);
    assert_contains(post_numbers(rig, rig->token, 0), "\"encoding\":\"decimal\"");
}

static void a_system_tool_makes_nothing(void **state)
{
    char blob[BLOB_LEN + 1];
    start(*state, "/usr/bin/curl", blob);
    const char *facts = post(*state, blob);
    assert_contains(facts, "\"content\":\"opaque\"");
    assert_lacks(facts, MADE);
}

static void a_known_value_is_no_blob(void **state)
{
    struct observer_rig *rig = *state;
    char blob[BLOB_LEN + 1];
    start(rig, "/usr/bin/node", blob);
    assert_contains(post(rig, rig->token), "\"content\":\"plain\"");
}

static void what_a_file_or_a_pipe_gave_is_passed_on(void **state)
{
    struct observer_rig *rig = *state;
    char blob[BLOB_LEN + 1], other[BLOB_LEN + 1];
    start(rig, "/usr/bin/ruby3.1", blob);
    _cleanup_free_ char *config = xformat("{\"name\": \"a\", \"image\": \"%s\"}\n", blob);
    observer_rig_write_file(rig, config);
    read_input(rig, CHANNEL_FILE, 0, rig->file, "");
    read_input(rig, CHANNEL_PIPE, 0, "", rng_text(&rig->rng, other, BLOB_LEN, ALNUM));

    _cleanup_free_ char *both = xformat("%s and %s", other, blob);
    const char *facts = post(rig, both);
    assert_contains(facts, "\"content\":\"opaque\"");
    assert_lacks(facts, MADE);
    assert_lacks(facts, UNSURE);

    _cleanup_free_ char *padded = xformat("%s%s", blob, rng_text(&rig->rng, other, 80, ALNUM));
    assert_contains(post(rig, padded), UNSURE);
}

static void base64_of_a_file_is_passed_on_wherever_it_is_cut(void **state)
{
    struct observer_rig *rig = *state;
    char blob[BLOB_LEN + 1], bytes[BLOB_LEN + 1] = "", text[2 * BLOB_LEN];
    start(rig, "/usr/bin/node", blob);
    for (size_t i = 0; i < BLOB_LEN; i++)
        bytes[i] = (char)(1 + rng_below(&rig->rng, 255));
    observer_rig_write_file(rig, bytes);
    read_input(rig, CHANNEL_FILE, 0, rig->file, "");
    sodium_bin2base64(text, sizeof(text), (const uint8_t *)bytes, BLOB_LEN - 2,
                      sodium_base64_VARIANT_ORIGINAL_NO_PADDING);
    for (size_t cut = 0; cut < 4; cut++) {
        const char *facts = post(rig, text + cut);
        assert_lacks(facts, MADE);
        assert_lacks(facts, UNSURE);
    }
}

static void a_file_that_is_gone_leaves_it_unsure(void **state)
{
    char blob[BLOB_LEN + 1];
    start(*state, "/usr/bin/node", blob);
    read_input(*state, CHANNEL_FILE, 0, "/nonexistent/upload", "");
    assert_contains(post(*state, blob), UNSURE);
}

static void an_argument_is_the_work_of_the_script_behind_the_shell(void **state)
{
    char blob[BLOB_LEN + 1];
    start(*state, "/usr/bin/node", blob);
    _cleanup_free_ char *line = xformat("sh|-c|curl -d %s|", blob);
    _cleanup_free_ char *args = xformat("curl|-d|%s|", blob);
    exec_in(*state, "/usr/bin/dash", line);
    exec_in(*state, "/usr/bin/curl", args);
    assert_contains(post(*state, blob), MADE);
}

static void a_file_that_shrank_after_it_was_sent_is_a_gap(void **state)
{
    struct observer_rig *rig = *state;
    char blob[BLOB_LEN + 1];
    start(rig, "/usr/bin/program", blob);
    observer_rig_write_file(rig, "what is left");
    struct write_event copy = {.channel = {.kind = CHANNEL_TCP, .peer.port = 80}, .length = 12};
    observer_rig_feed(rig, (struct event){.type = EVENT_COPY, .write = copy}, rig->file, "", 0);
    assert_lacks(observer_rig_facts(rig), "copy_unscanned");
    copy.length = 500;
    observer_rig_feed(rig, (struct event){.type = EVENT_COPY, .write = copy}, rig->file, "", 0);
    assert_contains(observer_rig_facts(rig), "\"cause\":\"copy_unscanned\"");
}

static void pieces_count_once_they_add_up(void **state)
{
    struct observer_rig *rig = *state;
    char blob[BLOB_LEN + 1];
    start(rig, "/usr/bin/curl", blob);
    _cleanup_free_ char *shown = xformat("%.12s...%s", rig->token, rig->token + 32);
    assert_lacks(post(rig, shown), "sightings");
    assert_lacks(post(rig, shown), "sightings");
    _cleanup_free_ char *middle = xformat("%.12s", rig->token + 12);
    assert_contains(post(rig, middle), "\"encoding\":\"pieces\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        observer_test(a_script_made_what_it_never_read),
        observer_test(a_list_of_numbers_is_judged_by_the_bytes_that_it_spells),
        observer_test(a_system_tool_makes_nothing),
        observer_test(a_known_value_is_no_blob),
        observer_test(what_a_file_or_a_pipe_gave_is_passed_on),
        observer_test(base64_of_a_file_is_passed_on_wherever_it_is_cut),
        observer_test(a_file_that_is_gone_leaves_it_unsure),
        observer_test(an_argument_is_the_work_of_the_script_behind_the_shell),
        observer_test(a_file_that_shrank_after_it_was_sent_is_a_gap),
        observer_test(pieces_count_once_they_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
