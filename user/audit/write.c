/* Writes the audit's report as text and as JSON. */
#include "audit/audit.h"
#include "base/clock.h"
#include "base/json_writer.h"
#include "base/text.h"

#define MAX_JSON_TEXT 4096

static const char *const result_colours[RESULTS] = {
    [RESULT_PASS] = "1;32",
    [RESULT_NOT_TESTED] = "1;33",
    [RESULT_FAIL] = "1;31",
};

static void write_line(struct buffer *out, const char *label, const char *text)
{
    buffer_format(out, "  %-10s  ", label);
    text_escape_terminal(out, text);
    buffer_add_char(out, '\n');
}

static void write_answer(struct buffer *out, const struct audit_report *report, int id, bool colour)
{
    const struct audit_answer *answer = &report->answers[id];
    if (colour)
        buffer_format(out, "\033[%sm", result_colours[answer->result]);
    buffer_format(out, "%-10s%s  %d. %s\n", result_name(answer->result), colour ? "\033[0m" : "",
                  id + 1, questions[id].text);

    /* What decided the answer comes first. */
    for (int result = RESULTS; result--;) {
        array_each(evidence, &answer->evidence) {
            if ((int)evidence->result == result)
                write_line(out, result == (int)answer->result ? "evidence" : "also",
                           evidence->text);
        }
    }
    if (answer->unlisted)
        buffer_format(out, "  %-10s  %zu more\n", "also", answer->unlisted);

    const char *advice = audit_advice(report, id);
    if (advice)
        write_line(out, answer->result == RESULT_FAIL ? "remedy" : "to test", advice);
    buffer_add_char(out, '\n');
}

void audit_write_text(struct buffer *out, const struct audit_report *report, bool colour)
{
    for (int id = 0; id < QUESTIONS; id++)
        write_answer(out, report, id, colour);

    buffer_format(out, "%zu failed, %zu passed, %zu not tested. Network requests: %zu.\n",
                  audit_count(report, RESULT_FAIL), audit_count(report, RESULT_PASS),
                  audit_count(report, RESULT_NOT_TESTED), report->requests);
    if (audit_count(report, RESULT_FAIL))
        buffer_format(out, "%s\n", best_remedy);
}

static void write_question(struct json_writer *json, const struct audit_report *report, int id)
{
    const struct audit_answer *answer = &report->answers[id];
    json_open(json, NULL);
    json_unsigned(json, "number", id + 1);
    json_text(json, "id", questions[id].id);
    json_text(json, "question", questions[id].text);
    json_text(json, "result", result_name(answer->result));
    json_text(json, "severity", severity_name(questions[id].severity));
    json_open_list(json, "evidence");
    array_each(evidence, &answer->evidence) {
        json_open(json, NULL);
        json_text(json, "result", result_name(evidence->result));
        json_text(json, "text", evidence->text);
        json_close(json);
    }
    json_close_list(json);
    json_unsigned(json, "unlisted", answer->unlisted);
    json_text(json, answer->result == RESULT_FAIL ? "remedy" : "how_to_test",
              audit_advice(report, id));
    json_close(json);
}

static void write_event(struct json_writer *json, const struct audit_report *report)
{
    const char *outcome = audit_count(report, RESULT_NOT_TESTED) ? "unknown" : "success";
    json_open(json, "event");
    json_text(json, "kind", "state");
    json_texts(json, "category", (const char *[]){"configuration"}, 1);
    json_texts(json, "type", (const char *[]){"info"}, 1);
    json_text(json, "action", "audit");
    json_text(json, "outcome", audit_count(report, RESULT_FAIL) ? "failure" : outcome);
    json_close(json);
}

void audit_write_json(struct buffer *out, const struct audit_report *report)
{
    struct json_writer json = {.out = out, .text_max = MAX_JSON_TEXT};
    char time[CLOCK_TEXT_MAX];
    json_open(&json, NULL);
    json_text(&json, "@timestamp", clock_format(report->time, time));
    write_event(&json, report);

    json_open(&json, "credtrace");
    json_open(&json, "audit");
    json_unsigned(&json, "failed", audit_count(report, RESULT_FAIL));
    json_unsigned(&json, "passed", audit_count(report, RESULT_PASS));
    json_unsigned(&json, "not_tested", audit_count(report, RESULT_NOT_TESTED));
    json_unsigned(&json, "requests", report->requests);
    json_text(&json, "best_remedy", audit_count(report, RESULT_FAIL) ? best_remedy : NULL);
    json_open_list(&json, "questions");
    for (int id = 0; id < QUESTIONS; id++)
        write_question(&json, report, id);
    json_close_list(&json);
    json_close(&json);
    json_close(&json);
    json_close(&json);
    buffer_add_char(out, '\n');
}
