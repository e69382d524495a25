/* `credtrace audit`: runs the audit in user/audit, and writes its report as text or JSON. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "audit/audit.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "output/terminal.h"
#include "pipeline/common/ruleset.h"
#include "system/outfile.h"

static struct strings probes;
static const char *trace_path;
static const char *json_path;
static struct fail_on fail_on;

static int write_json(const struct audit_report *report, const char *path)
{
    _cleanup_(buffer_free) struct buffer json = {0};
    audit_write_json(&json, report);

    _cleanup_(outfile_free) struct outfile *file = NULL;
    int err = text_equal(path, "-") ? outfile_share(&file, STDOUT_FILENO)
                                    : outfile_prepare(&file, path, 0600);
    err = err ?: outfile_replace(file, json.data, json.len);
    return err ? log_errno(err, "cannot write %s", path) : 0;
}

static int write_report(const struct audit_report *report)
{
    if (!text_equal(json_path, "-")) {
        _cleanup_(buffer_free) struct buffer text = {0};
        audit_write_text(&text, report, isatty(STDOUT_FILENO) && terminal_wants_colour());
        fputs(buffer_text(&text), stdout);
    }
    return json_path ? write_json(report, json_path) : 0;
}

static struct findings findings_of(const struct audit_report *report)
{
    struct findings findings = {.incomplete = audit_count(report, RESULT_NOT_TESTED) > 0};
    for (int id = 0; id < QUESTIONS; id++)
        findings.alerts[questions[id].severity] += report->answers[id].result == RESULT_FAIL;
    return findings;
}

static int run_audit(struct watch_config *config, _unused_ int count, _unused_ char **operands)
{
    _cleanup_(ruleset_free) struct ruleset *set = NULL;
    _cleanup_(audit_report_free) struct audit_report report = {0};
    int err = ruleset_new(&set, &config->rules, NULL);
    err = err ?: audit_run(&(struct audit_options){set->rules, &probes, trace_path}, &report);
    strings_free(&probes);
    err = err ?: write_report(&report);
    if (err)
        return err;

    struct findings findings = findings_of(&report);
    return fail_on_is_met(&fail_on, &findings) ? EXIT_FAIL_ON : 0;
}

static const char *option_fail_on_answer(void *target, const char *value)
{
    /* No question has critical severity, so --fail-on critical would pass every sandbox. */
    if (strcasecmp(value, "critical") == 0 ||
        option_fail_on(target, strcasecmp(value, "fail") == 0 ? "low" : value))
        return "expected fail, low, medium, high or inconclusive";
    return NULL;
}

static const struct option_spec own_options[] = {
    {"probe", "URL", "send this URL at most 10 anonymous GET requests; may be given up to 16 times",
     option_list, &probes},
    {"trace", "FILE", "a recording of the task, which shows the credentials that it really uses",
     option_text, &trace_path},
    {"json", "FILE|-", "write the report as one line of JSON", option_text, &json_path},
    {"fail-on", "LEVEL",
     "exit 123 if a question of at least this severity fails (low, medium, high; 'fail' is any), "
     "or with 'inconclusive' unless all pass",
     option_fail_on_answer, &fail_on},
    {0},
};

const struct command audit_command = {
    .name = "audit",
    .summary = "show what code that runs here could steal",
    .description =
        "Run it inside a sandbox, as the sandbox's user. It answers eight questions with pass, "
        "fail or not tested, and gives the evidence and the remedy.\n"
        "It needs no privilege, prints no secret and sends none. Without --probe it does not touch "
        "the network.",
    .examples =
        {{"Look around", "credtrace audit"},
         {"Fail a CI job", "credtrace audit --fail-on high --json audit.json"},
         {"Ask the gateway, and compare with a real run",
          "credtrace audit --probe http://gateway.internal/v1/models --trace task.trace.gz"}},
    .options = {own_options, rule_options},
    .run = run_audit,
};
