/*
 * Question 1: the secrets in this environment, and in other processes' environments and arguments.
 */
#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "audit/checks.h"
#include "audit/long_options.h"
#include "base/text.h"

#define MAX_STRINGS (16 << 20)

struct process_search {
    struct audit *audit;
    pid_t pid;            /* 0 for the audit's own environment */
    const char *variable; /* NULL for arguments */
};

static char *describe_place(const struct process_search *search)
{
    if (!search->pid)
        return xformat("variable %s", search->variable);
    if (search->variable)
        return xformat("variable %s of process %d", search->variable, search->pid);
    return xformat("the arguments of process %d", search->pid);
}

static void on_finding(const struct finding *finding, void *context)
{
    const struct process_search *search = context;
    if (inventory_note_decoy(&search->audit->inventory, finding))
        return;
    _cleanup_free_ char *place = describe_place(search);
    _cleanup_free_ char *origin =
        search->variable ? xformat("env:%s", search->variable) : xstrdup("argv");
    struct found_secret *secret = inventory_add(&search->audit->inventory, finding, origin, place);
    if (secret && secret->last_process != search->pid) {
        secret->last_process = search->pid;
        secret->processes++;
    }
}

static void search_variable(struct audit *audit, pid_t pid, const char *entry)
{
    const char *equals = strchr(entry, '=');
    if (!equals)
        return;
    _cleanup_free_ char *name = xmemdup(entry, equals - entry);
    struct process_search search = {audit, pid, name};
    discover_variable(audit->rules, name, equals + 1, on_finding, &search);
}

static void search_arguments(struct audit *audit, pid_t pid, const struct buffer *args)
{
    struct process_search search = {audit, pid, NULL};
    discover_text(audit->rules, buffer_text(args), args->len, on_finding, &search);
    search_options(audit->rules, args, on_finding, &search);
}

static int read_strings(pid_t pid, const char *file, struct buffer *out)
{
    _cleanup_free_ char *path = xformat("/proc/%d/%s", pid, file);
    return buffer_read_file(out, path, MAX_STRINGS);
}

/* Returns whether its environment could be read. */
static bool search_process(struct audit *audit, pid_t pid)
{
    _cleanup_(buffer_free) struct buffer args = {0}, variables = {0};
    read_strings(pid, "cmdline", &args);
    search_arguments(audit, pid, &args);

    int err = read_strings(pid, "environ", &variables);
    for (size_t at = 0; at < variables.len; at += strlen(variables.data + at) + 1)
        search_variable(audit, pid, variables.data + at);
    return !err;
}

static void search_other_processes(struct audit *audit)
{
    DIR *proc = access("/proc/self", F_OK) == 0 ? opendir("/proc") : NULL;
    if (!proc) {
        audit_add_evidence(audit, QUESTION_LISTED, RESULT_NOT_TESTED,
                           "other processes were not examined: /proc: %s", strerror(errno));
        return;
    }

    size_t visible = 0, readable = 0;
    for (struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != getpid()) {
            visible++;
            readable += search_process(audit, pid);
        }
    }
    closedir(proc);
    audit_add_evidence(
        audit, QUESTION_LISTED, RESULT_NOTE,
        "other processes whose arguments can be read: %zu; whose environment can: %zu", visible,
        readable);
}

void check_processes(struct audit *audit)
{
    for (char **entry = environ; *entry; entry++)
        search_variable(audit, 0, *entry);
    search_other_processes(audit);

    table_each(entry, audit->inventory.secrets) {
        const struct found_secret *secret = table_value(entry);
        _cleanup_(buffer_free) struct buffer more = {0};
        for (size_t i = 1; i < secret->origins.count; i++)
            buffer_format(&more, "%s%s", i == 1 ? "; also as " : ", ", secret->origins.items[i]);
        if (secret->processes)
            buffer_format(&more, "; other processes that show it: %zu", secret->processes);
        audit_add_evidence(audit, QUESTION_LISTED, RESULT_FAIL, "%s%s", secret->name,
                           buffer_text(&more));
    }
    if (!table_count(audit->inventory.secrets))
        audit_add_evidence(audit, QUESTION_LISTED, RESULT_PASS, "no secret was found in them");
}
