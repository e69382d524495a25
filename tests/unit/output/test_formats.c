#include "support.h"

#include "base/json.h"
#include "base/text.h"
#include "facts/random_facts.h"
#include "output/ecs.h"
#include "output/markdown.h"
#include "output/sample_alert.h"
#include "output/syslog.h"
#include "output/terminal.h"
#include "scratch.h"

#define LIST_MAX 30

static struct rng rng = {1};
static size_t text_pieces;

static const char *hostile(void)
{
    return random_text(&rng, text_pieces, true);
}

/* Holds until the next call. */
static struct alert hostile_alert(void)
{
    static struct alert_credential credentials[LIST_MAX];
    static struct hop path[LIST_MAX];
    static const char *args[LIST_MAX];
    static struct alert_process process;

    random_reset();
    text_pieces = (size_t[]){3, 30, 300}[rng_below(&rng, 3)];
    size_t count = rng_below(&rng, LIST_MAX);
    for (size_t i = 0; i < count; i++) {
        credentials[i] = (struct alert_credential){.fingerprint = i,
                                                   .kind = hostile(),
                                                   .title = hostile(),
                                                   .origin = hostile(),
                                                   .label = hostile(),
                                                   .key_id = hostile(),
                                                   .subject = hostile(),
                                                   .expires = rng_next(&rng),
                                                   .encoding = hostile(),
                                                   .rotate = hostile()};
        path[i] = (struct hop){i % 2 ? "file" : "process", hostile(), {i, i}};
        args[i] = hostile();
    }
    process = (struct alert_process){{1, 1},        hostile(), hostile(), hostile(),
                                     {args, count}, 0,         hostile()};

    static char *labels[LIST_MAX];
    static struct container container;
    char *name = (char *)hostile();
    for (size_t i = 0; i < count; i++)
        labels[i] = i % 2 ? (char *)hostile() : (char *)(i % 4 ? "a\"\x1b.b=c" : "a\"\x1b_b=d");
    struct strings list = {labels, count, 0};
    container = (struct container){name, name, name, name, list, name, name, name, list, {0}};

    struct alert alert = sample_alert;
    alert.container = count % 3 ? &container : NULL;
    alert.message = hostile();
    alert.proof = hostile();
    alert.sandbox = hostile();
    alert.encoding = hostile();
    alert.process = process;
    alert.ancestors = (__typeof__(alert.ancestors)){&process, 1};
    alert.credentials = (__typeof__(alert.credentials)){credentials, count};
    alert.path = (__typeof__(alert.path)){path, count};
    struct alert_destination *to = &alert.destination;
    to->domain = to->claimed = to->proxy = to->socket_path = to->method = to->path = hostile();
    return alert;
}

static struct record record_of(const struct alert *alert)
{
    return (struct record){RECORD_ALERT, alert->time, &sample_watch, .alert = alert};
}

static void assert_harmless(const struct buffer *text, bool newlines)
{
    for (size_t at = 0, size; at < text->len; at += size) {
        uint32_t point;
        size = utf8_decode(text->data + at, text->len - at, &point);
        assert_true(size && point != 0x7f && !text_steers_display(point));
        assert_true(point >= ' ' || (newlines && point == '\n'));
    }
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static cJSON *parsed(const char *text)
{
    cJSON *json = NULL;
    assert_int_equal(json_parse(&json, text, strlen(text), NULL), 0);
    return json;
}

static void an_alert_reads_like_a_diagnostic(_unused_ void **state)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    terminal_alert(&text, &sample_alert, (struct terminal_style){0});
    assert_string_equal(
        text.data, "critical  secret-sent-elsewhere: an AWS secret key went to collector.test:443\n"
                   "  from   ~/.aws/credentials\n"
                   "  via    cat (4101) → pipe → curl (4103)\n"
                   "  to     198.51.100.7:443\n"
                   "  proof  its value, inside TLS\n"
                   "  next   deactivate this key\n"
                   "  id     a1\n\n");
}

static void syslog_headers_follow_their_standards(_unused_ void **state)
{
    _cleanup_(buffer_free) struct buffer local = {0}, remote = {0};
    struct record record = record_of(&sample_alert);
    setenv("TZ", "UTC", 1);
    syslog_format(&local, &record, SYSLOG_LOCAL);
    syslog_format(&remote, &record, SYSLOG_TCP);
    assert_true(text_starts_with(local.data, "<82>Jan  5 10:00:00 credtrace["));
    assert_true(
        text_starts_with(remote.data, "<82>1 2026-01-05T10:00:00.123456Z build_1 credtrace "));
    assert_contains(remote.data, " alert - {\"@timestamp\":");
}

static void hostile_text_stays_text_in_json_and_on_a_terminal(_unused_ void **state)
{
    for (int i = 0; i < 100; i++) {
        _cleanup_(buffer_free) struct buffer line = {0}, text = {0}, valid = {0};
        struct alert alert = hostile_alert();
        struct record record = record_of(&alert);
        ecs_write(&line, &record);
        assert_harmless(&line, false);
        _cleanup_(json_free) cJSON *json = parsed(line.data);
        text_add_valid(&valid, alert.message, strlen(alert.message));
        assert_string_equal(json_get_text(json, "message"), valid.data);

        terminal_alert(&text, &alert, (struct terminal_style){.many_sandboxes = true});
        assert_harmless(&text, true);
        assert_int_equal(occurrences(text.data, "\n"), occurrences(text.data, "\n  ") + 2);
    }
}

static void hostile_text_stays_in_its_markdown_cell(_unused_ void **state)
{
    for (int i = 0; i < 50; i++) {
        _cleanup_(markdown_free) struct markdown markdown = {0};
        struct alert alert = hostile_alert();
        markdown_add_alert(&markdown, &alert);
        const struct buffer *row = &markdown.rows[alert.severity];
        assert_harmless(row, true);
        assert_int_equal(occurrences(row->data, "\n"), 1);
        assert_int_equal(occurrences(row->data, "|"), 6);
        assert_int_equal(occurrences(row->data, "`"), 8);
    }
}

static void syslog_drops_fields_until_a_message_fits(_unused_ void **state)
{
    for (int i = 0; i < 100; i++) {
        _cleanup_(buffer_free) struct buffer message = {0};
        struct alert alert = hostile_alert();
        struct record record = record_of(&alert);
        syslog_format(&message, &record, i % 2 ? SYSLOG_UDP : SYSLOG_TCP);
        assert_in_range(message.len, 1, i % 2 ? SYSLOG_UDP_MAX : SYSLOG_MAX);
        for (size_t at = 0; at < message.len; at++)
            assert_in_range(message.data[at], ' ', '~');

        _cleanup_(json_free) cJSON *json = parsed(strchr(message.data, '{'));
        const cJSON *own = json_get(json, "credtrace");
        uint64_t omitted = 0;
        json_whole_number(json_get(own, "credentials_omitted"), LIST_MAX, &omitted);
        assert_int_equal(cJSON_GetArraySize(json_get(own, "credentials")) + omitted,
                         alert.credentials.count);
        assert_string_equal(json_get_text(json_get(json, "event"), "id"), alert.id);
    }
}

static void every_fact_makes_a_valid_event(_unused_ void **state)
{
    for (int i = 0; i < 1000; i++, random_reset()) {
        _cleanup_(buffer_free) struct buffer line = {0};
        struct fact fact = random_fact(&rng, i % FACT_TYPES);
        ecs_write(&line, &(struct record){RECORD_FACT, fact.time, &sample_watch,
                                          .fact = &(struct numbered_fact){&fact, i, NULL}});
        assert_harmless(&line, false);
        _cleanup_(json_free) cJSON *json = parsed(line.data);
        assert_non_null(json_get_text(json, "message"));
        assert_string_equal(json_get_text(json_get(json, "event"), "action"),
                            fact_type_name(fact.type));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_alert_reads_like_a_diagnostic),
        cmocka_unit_test(syslog_headers_follow_their_standards),
        cmocka_unit_test(hostile_text_stays_text_in_json_and_on_a_terminal),
        cmocka_unit_test(hostile_text_stays_in_its_markdown_cell),
        cmocka_unit_test(syslog_drops_fields_until_a_message_fits),
        cmocka_unit_test(every_fact_makes_a_valid_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
