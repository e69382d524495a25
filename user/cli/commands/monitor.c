#include <limits.h>
#include <malloc.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/monitor/job.h"
#include "cli/monitor/notify.h"
#include "cli/monitor/privilege.h"
#include "cli/settings.h"
#include "cli/watch/signals.h"
#include "cli/watch/watch.h"
#include "system/cgroup.h"

/*
 * Blocks this large go back to the kernel when freed. Left to itself glibc raises the size, and the
 * copies made for each saved trace would then stay in the heap.
 */
#define LARGE_BLOCK (256 << 10)

static const char *cgroup;
static pid_t runner;
static bool for_job;
static uint64_t heartbeat = MINUTE;

struct monitor {
    struct ruleset *ruleset; /* until the watch takes it */
    struct caller caller;    /* of a job */
    struct job job;
    struct watch *watch;
    int signals;
};

static void monitor_free(struct monitor *monitor)
{
    watch_free(&monitor->watch);
    ruleset_free(&monitor->ruleset);
    caller_free(&monitor->caller);
    job_free(&monitor->job);
    close_fd(&monitor->signals);
}

static bool runner_is_gone(void)
{
    return runner && kill(runner, 0) && errno == ESRCH;
}

static int check_scope(void)
{
    if (cgroup && runner)
        return log_error(EINVAL, "give either --cgroup or --parent");
    if (for_job && !cgroup && !runner)
        return log_error(EINVAL, "--job needs to know what the job is: give --parent \"$PPID\" in "
                                 "a step's shell, or --cgroup");
    if (runner_is_gone())
        return log_error(ESRCH, "--parent: there is no process %d", runner);
    uint64_t id;
    int err = cgroup ? cgroup_id(cgroup, &id) : 0;
    if (err == -ENOTDIR)
        return log_error(err, "--cgroup: %s is no cgroup v2 directory; here they are under %s",
                         cgroup, cgroup_mount() ?: "no mount");
    if (err)
        return log_errno(err, "--cgroup: %s", cgroup);
    /* `revoke` is told this path, and has another working directory. */
    static char absolute[PATH_MAX];
    if (cgroup && *cgroup != '/' && realpath(cgroup, absolute))
        cgroup = absolute;
    return 0;
}

static struct watch_plan make_plan(void)
{
    struct watch_plan plan = {
        .mode = "monitor",
        .sensor = {.scope = cgroup ? SCOPE_CGROUP : SCOPE_HOST, .cgroup = cgroup, .parent = runner},
        .job = for_job,
    };
    if (runner)
        plan.sensor.scope = SCOPE_CHILDREN;
    if (for_job || runner)
        plan.sandbox_type = "job";
    else if (settings.sandbox)
        plan.sandbox_type = cgroup ? "cgroup" : "host";
    return plan;
}

static int attach(struct monitor *monitor)
{
    monitor->signals = signals_take();
    if (monitor->signals < 0)
        return monitor->signals;
    watch_raise_priority();
    uint64_t kept = privilege_needed();
    struct watch_plan plan = make_plan();
    int err = privilege_drop(kept) ?: watch_new(&monitor->watch, &plan, &monitor->ruleset);
    if (err)
        return err;
    if (for_job)
        watch_prepare(monitor->watch, &monitor->caller, (char *[]){NULL});
    caller_free(&monitor->caller);
    err = watch_start(monitor->watch, NULL, &(struct strings){0});
    if (err)
        return err;
    observer_survey(monitor->watch->observer);
    return privilege_verify(kept);
}

static void announce(struct monitor *monitor)
{
    if (runner)
        log_note("watching what process %d starts", runner);
    else
        log_note("watching %s", cgroup ?: "this host");
    notify_send("READY=1");
    job_announce(&monitor->job);
}

static void reload(struct watch *watch)
{
    notify_send("RELOADING=1");
    notify_send(watch_reload(watch) ? "READY=1\nSTATUS=The new rules are broken; using the old ones"
                                    : "READY=1\nSTATUS=");
}

/* Returns whether a signal asked for the end. */
static bool handle_signals(struct monitor *monitor)
{
    for (struct signalfd_siginfo signal; signals_next(monitor->signals, &signal);) {
        if (signal.ssi_signo == SIGHUP)
            reload(monitor->watch);
        else if (signal_asks_to_end(signal.ssi_signo))
            return true;
    }
    return false;
}

static bool has_stopper(const struct watch *watch)
{
    return watch->control && watch->control->stopper >= 0;
}

static int keep_watch(struct monitor *monitor)
{
    struct watch *watch = monitor->watch;
    int err = 0;
    while (!err && !has_stopper(watch) && (watch->backlog || !runner_is_gone())) {
        struct pollfd signals = {.fd = monitor->signals, .events = POLLIN};
        watch_wait(watch, &signals, 1, SENSOR_POLL_MS);
        if (signals.revents && handle_signals(monitor))
            break;
        err = watch_work(watch);
        notify_alive();
    }
    return err;
}

static int conclude(struct monitor *monitor, int trouble)
{
    struct watch *watch = monitor->watch;
    notify_send("STOPPING=1");
    int err = watch_finish(watch, -1);
    struct job_result result = {
        .findings = watch->findings,
        .fails = fail_on_is_met(&settings.fail_on, &watch->findings),
        .trouble = trouble || err,
    };
    if (has_stopper(watch)) {
        _cleanup_(json_free) cJSON *reply = job_result_to_json(&monitor->job, &result);
        control_answer_stop(watch->control, reply);
    }
    return result.fails ? EXIT_FAIL_ON : trouble ?: err;
}

static int watch_scope(_unused_ int count, _unused_ char **operands)
{
    _cleanup_(monitor_free) struct monitor monitor = {.job = NO_JOB, .signals = -1};
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    settings.output.append = !for_job;
    settings.output.heartbeat = heartbeat;
    int err = check_scope() ?: ruleset_new(&monitor.ruleset, NULL);
    if (!err && for_job)
        err = caller_find(&monitor.caller) ?: job_detach(&monitor.job);
    if (err > 0) /* the foreground's part is done */
        return 0;
    err = err ?: attach(&monitor);
    if (err)
        return err;
    announce(&monitor);
    return conclude(&monitor, keep_watch(&monitor));
}

static const char *option_pid(void *target, const char *value)
{
    char *end;
    long pid = strtol(value, &end, 10);
    *(pid_t *)target = pid;
    return !*end && pid > 0 && pid <= INT_MAX ? NULL : "expected a process id";
}

static const struct option_spec own_options[] = {
    {"cgroup", "DIR", "watch this cgroup v2 subtree, not the host", option_text, &cgroup},
    {"parent", "PID", "watch what this process starts, such as a CI runner, and end with it",
     option_pid, &runner},
    {"job", NULL, "go to the background once attached, until 'credtrace stop'", option_flag,
     &for_job},
    {"metrics", "ADDR:PORT", "serve Prometheus metrics", option_text, &settings.output.metrics},
    {"heartbeat", "TIME", "how often to write a heartbeat record (default 1m; 0 is never)",
     option_duration, &heartbeat},
    {0},
};

const struct command monitor_command = {
    .name = "monitor",
    .summary = "watch the host, one cgroup subtree or a CI job",
    .description =
        "Watches the processes that are there and all that start later, with the eBPF sensor. "
        "Each container, pod or systemd unit is a sandbox with secrets and a summary of its own, "
        "unless --sandbox, --job or --parent makes one of them all.\n"
        "SIGHUP reloads the rules and reopens --json and --log, with no gap in the watch. Broken "
        "rules leave the old ones in force. SIGTERM ends the watch, with exit status 0.",
    .examples = {{"Watch the host", "sudo credtrace monitor --syslog --metrics 127.0.0.1:9464"},
                 {"Watch a pool of sandboxes",
                  "sudo credtrace monitor --cgroup /sys/fs/cgroup/agents.slice --json alerts.json"},
                 {"As a CI job's first step", "sudo credtrace monitor --job --parent \"$PPID\""}},
    .options = {own_options, watch_options, rule_options, output_options, key_options,
                control_options},
    .run = watch_scope,
};
