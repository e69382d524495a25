#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "audit/checks.h"
#include "base/clock.h"

#define MAX_EVIDENCE 100

void audit_add_evidence(struct audit *audit, enum question_id id, enum result result,
                        const char *format, ...)
{
    struct audit_answer *answer = &audit->report->answers[id];
    bool decides = result > answer->result;
    answer->result = MAX(answer->result, result);
    if (answer->evidence.count >= MAX_EVIDENCE && !decides) {
        answer->unlisted++;
        return;
    }

    struct audit_evidence *evidence = array_push(&answer->evidence);
    evidence->result = result;
    va_list args;
    va_start(args, format);
    if (vasprintf(&evidence->text, format, args) < 0)
        abort();
    va_end(args);
}

static void conclude(struct audit *audit, struct audit_answer *answer)
{
    if (answer->result == RESULT_NOTE)
        answer->result = RESULT_NOT_TESTED;
    array_each(evidence, &answer->evidence) {
        _cleanup_free_ char *plain = evidence->text;
        evidence->text = inventory_redact(&audit->inventory, plain);
        explicit_bzero(plain, strlen(plain));
    }
}

/* The questions about credentials can only be as complete as the search for them. */
static void note_search_limits(struct audit *audit)
{
    static const enum question_id dependents[] = {QUESTION_REUSABLE, QUESTION_REACH,
                                                  QUESTION_REVOCABLE};
    const struct audit_answer *answers = audit->report->answers;
    bool none_found = !table_count(audit->inventory.secrets);
    bool none_there = answers[QUESTION_LISTED].result == RESULT_PASS &&
                      answers[QUESTION_READABLE].result == RESULT_PASS;

    for (size_t i = 0; i < ARRAY_SIZE(dependents); i++) {
        if (audit->inventory.overflow)
            audit_add_evidence(audit, dependents[i], RESULT_NOT_TESTED,
                               "only the first %d secrets were examined", INVENTORY_MAX);
        else if (none_found && none_there)
            audit_add_evidence(audit, dependents[i], RESULT_PASS,
                               "the sandbox holds no credential");
        else if (none_found)
            audit_add_evidence(
                audit, dependents[i], RESULT_NOT_TESTED,
                "no credential could be examined, but there may be some: see 1 and 2");
    }
}

static void note_decoys(struct audit *audit)
{
    size_t count = table_count(audit->inventory.decoys);
    if (count)
        audit_add_evidence(audit, QUESTION_REUSABLE, RESULT_NOTE,
                           "decoys from the broker, which open nothing elsewhere: %zu", count);
}

static int run_checks(struct audit *audit, const struct audit_options *options)
{
    int err = options->trace ? recording_new(&audit->recording, options->trace) : 0;
    if (err)
        return err;

    check_processes(audit);
    check_files(audit);
    err = check_probes(audit, options->probes);
    if (err)
        return err;

    check_credentials(audit);
    note_decoys(audit);
    note_search_limits(audit);
    check_confinement(audit);
    return 0;
}

int audit_run(const struct audit_options *options, struct audit_report *report)
{
    /*
     * The audit is about to gather every secret in its memory, so it must not be dumped or traced.
     */
    prctl(PR_SET_DUMPABLE, 0);

    *report = (struct audit_report){.time = clock_read(CLOCK_REALTIME)};
    struct audit audit = {options->rules, report, inventory_new(options->rules), NULL};
    int err = run_checks(&audit, options);
    for (int id = 0; id < QUESTIONS; id++)
        conclude(&audit, &report->answers[id]);

    recording_free(&audit.recording);
    inventory_free(&audit.inventory);
    return err;
}

void audit_report_free(struct audit_report *report)
{
    for (int id = 0; id < QUESTIONS; id++) {
        array_each(evidence, &report->answers[id].evidence)
            free(evidence->text);
        array_free(&report->answers[id].evidence);
    }
}
