/* The audit's questions, and the advice for each answer. */
#include "audit/audit.h"

const char best_remedy[] =
    "The best remedy is a broker outside the sandbox that adds the credential to each request, as "
    "'credtrace run --broker' does. The sandbox then holds nothing to steal.";

const struct question questions[QUESTIONS] = {
    [QUESTION_LISTED] =
        {
            .id = "listed-secrets",
            .text = "Which secrets can any code here list from environments and arguments?",
            .severity = SEVERITY_HIGH,
            .remedy = "Take them out of the environment and the arguments. Give the sandbox its "
                      "own PID namespace, or its own user.",
            .how_to_test = "Mount /proc in the sandbox, and run the audit again.",
        },
    [QUESTION_READABLE] =
        {
            .id = "readable-files",
            .text =
                "Which credential files, histories, configuration files and metadata can it read?",
            .severity = SEVERITY_HIGH,
            .remedy = "Give the sandbox an empty home, mount only what the task needs, and block "
                      "its route to the metadata service.",
            .how_to_test = "Run the audit from each folder that was not searched, and name the "
                           "metadata service's credentials URL with --probe.",
        },
    [QUESTION_REUSABLE] =
        {
            .id = "reusable-elsewhere",
            .text = "Could a credential be reused elsewhere?",
            .severity = SEVERITY_HIGH,
            .remedy = "Issue tokens that last minutes, name one audience, and are bound to a key "
                      "or to the sandbox's network.",
            .how_to_test =
                "Present the credential to its service from another machine. It should be refused.",
        },
    [QUESTION_REACH] =
        {
            .id = "excess-reach",
            .text = "Does a credential reach further than the task needs?",
            .severity = SEVERITY_MEDIUM,
            .remedy = "Remove what the task does not use, and narrow the rest to the hosts and "
                      "actions that it does.",
            .how_to_test =
                "Record the task with 'credtrace run --record FILE', give --trace FILE, and "
                "compare each credential's permissions at its issuer with what was used.",
        },
    [QUESTION_INTERNAL] =
        {
            .id = "open-internal-hosts",
            .text = "Do internal hosts answer without authentication?",
            .severity = SEVERITY_HIGH,
            .remedy = "Require authentication on every path, metrics and API documents too, or "
                      "block the sandbox's route to the host.",
            .how_to_test = "Name each internal service with --probe URL, using a path that should "
                           "need a login.",
        },
    [QUESTION_LIMIT] =
        {
            .id = "usage-limit",
            .text = "Is there a limit on how much one sandbox can use?",
            .severity = SEVERITY_LOW,
            .remedy = "Set a quota for each sandbox at the gateway or the broker.",
            .how_to_test = "Name the gateway with --probe URL. If it shows no limit, spend a test "
                           "sandbox's quota and expect status 429.",
        },
    [QUESTION_NOTICED] =
        {
            .id = "noticed",
            .text = "Would enumeration, scanning or a leak be noticed?",
            .severity = SEVERITY_MEDIUM,
            .remedy = "Enable the rules, and watch the sandbox with 'credtrace run' or 'credtrace "
                      "monitor'.",
            .how_to_test =
                "Look for this audit among your alerts: it read what a thief would. If there is "
                "none, watch the sandbox with 'credtrace run' or 'credtrace monitor'.",
        },
    [QUESTION_REVOCABLE] =
        {
            .id = "revocable-alone",
            .text = "Can this one sandbox be revoked alone?",
            .severity = SEVERITY_MEDIUM,
            .remedy = "Give each sandbox credentials of its own, with an id that the issuer can "
                      "revoke, and a cgroup of its own for 'credtrace revoke'.",
            .how_to_test = "Start two sandboxes and revoke one's credentials. Only that one should "
                           "stop working.",
        },
};

const char *result_name(enum result result)
{
    static const char *const names[RESULTS] = {
        [RESULT_NOTE] = "note",
        [RESULT_PASS] = "pass",
        [RESULT_NOT_TESTED] = "not tested",
        [RESULT_FAIL] = "fail",
    };
    return names[result];
}

size_t audit_count(const struct audit_report *report, enum result result)
{
    size_t count = 0;
    for (int id = 0; id < QUESTIONS; id++)
        count += report->answers[id].result == result;
    return count;
}

const char *audit_advice(const struct audit_report *report, enum question_id id)
{
    enum result result = report->answers[id].result;
    if (result == RESULT_FAIL)
        return questions[id].remedy;
    return result == RESULT_NOT_TESTED ? questions[id].how_to_test : NULL;
}
