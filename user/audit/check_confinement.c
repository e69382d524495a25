/* Questions 6 to 8, as far as this process's cgroup and ancestors answer them. */
#include <unistd.h>

#include "audit/checks.h"
#include "base/glob.h"
#include "base/text.h"
#include "secrets/decoy_list.h"
#include "system/cgroup.h"

#define MAX_ANCESTORS 256
#define MAX_PROC_FILE (1 << 20)

/* The rules that notice enumeration, scanning and a leak, which is what question 7 asks about. */
static const char *const needed_rules[] = {"internal-enumeration", "internal-scan",
                                           "secret-sent-elsewhere"};

static void observe_limit(struct audit *audit, const char *directory, const char *name)
{
    _cleanup_free_ char *path = xformat("%s/%s", directory, name);
    _cleanup_(buffer_free) struct buffer limit = {0};
    if (!buffer_read_file(&limit, path, MAX_PROC_FILE) && limit.len)
        audit_add_evidence(audit, QUESTION_LIMIT, RESULT_NOTE, "its cgroup's %s is %.*s", name,
                           (int)strcspn(limit.data, "\n"), limit.data);
}

static void check_cgroup(struct audit *audit)
{
    _cleanup_free_ char *directory = cgroup_own_directory();
    if (directory) {
        observe_limit(audit, directory, "cpu.max");
        observe_limit(audit, directory, "memory.max");
        observe_limit(audit, directory, "pids.max");
    }

    _cleanup_free_ char *path = cgroup_path_of_process(0), *id = NULL;
    const struct sandbox_pattern *pattern = path ? rules_sandbox(audit->rules, path, &id) : NULL;
    if (!access(DECOY_LIST_PATH, F_OK))
        audit_add_evidence(audit, QUESTION_REVOCABLE, RESULT_NOTE,
                           "it runs under the broker, so 'credtrace revoke' can cut its network");
    else if (path && glob_path("credtrace-run-*", path))
        audit_add_evidence(audit, QUESTION_REVOCABLE, RESULT_NOTE,
                           "it has a cgroup of its own, so 'credtrace revoke' can cut its network");
    else if (pattern)
        audit_add_evidence(
            audit, QUESTION_REVOCABLE, RESULT_NOTE,
            "a monitor would know it as %s %s, and 'credtrace revoke' could cut its network",
            pattern->type, id);
    else
        audit_add_evidence(audit, QUESTION_REVOCABLE, RESULT_NOTE,
                           "no cgroup of its own shows from here; 'credtrace revoke' needs one");
}

static void read_proc(pid_t pid, const char *file, struct buffer *out)
{
    _cleanup_free_ char *path = xformat("/proc/%d/%s", pid, file);
    buffer_read_file(out, path, MAX_PROC_FILE);
}

static pid_t parent_of(pid_t pid)
{
    _cleanup_(buffer_free) struct buffer status = {0};
    read_proc(pid, "status", &status);
    const char *field = strstr(buffer_text(&status), "\nPPid:");
    return field ? (pid_t)strtol(field + strlen("\nPPid:"), NULL, 10) : 0;
}

/*
 * Whether a process is `credtrace run`. Its arguments have to tell, since the executable of a root
 * process cannot be looked up without privilege.
 */
static bool is_watch(pid_t pid)
{
    _cleanup_(buffer_free) struct buffer args = {0};
    read_proc(pid, "cmdline", &args);
    if (!text_equal(path_basename(buffer_text(&args)), "credtrace"))
        return false;

    for (size_t at = strlen(args.data) + 1; at < args.len; at += strlen(args.data + at) + 1) {
        if (args.data[at] != '-')
            return text_equal(args.data + at, "run");
    }
    return false;
}

static void check_watcher(struct audit *audit)
{
    pid_t pid = getppid();
    for (int depth = 0; pid > 0 && depth < MAX_ANCESTORS; depth++, pid = parent_of(pid)) {
        if (is_watch(pid)) {
            audit_add_evidence(
                audit, QUESTION_NOTICED, RESULT_PASS,
                "'credtrace run' (process %d) watches this sandbox, by rules that do not "
                "show from here",
                pid);
            return;
        }
    }
    audit_add_evidence(audit, QUESTION_NOTICED, RESULT_NOT_TESTED,
                       "no watch shows from here; a monitor outside the sandbox never does");
}

static void check_rules(struct audit *audit)
{
    array_each(rule, &audit->rules->rules) {
        for (size_t i = 0; i < ARRAY_SIZE(needed_rules); i++) {
            if (!rule->enabled && text_equal(rule->id, needed_rules[i]))
                audit_add_evidence(audit, QUESTION_NOTICED, RESULT_FAIL, "the rule %s is disabled",
                                   rule->id);
        }
    }
}

static void check_recording(struct audit *audit, const struct recording *recording)
{
    audit_add_evidence(audit, QUESTION_NOTICED, RESULT_NOTE,
                       "the recorded run was watched by the %s sensor", recording->sensor);
    array_each(gap, &recording->gaps)
        audit_add_evidence(audit, QUESTION_NOTICED, RESULT_NOT_TESTED,
                           "the recorded run had a blind spot: %s", *gap);
}

void check_confinement(struct audit *audit)
{
    check_cgroup(audit);
    check_watcher(audit);
    check_rules(audit);
    if (audit->recording)
        check_recording(audit, audit->recording);
}
