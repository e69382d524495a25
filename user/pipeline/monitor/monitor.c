#include "pipeline/monitor/monitor.h"

#include <malloc.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "pipeline/monitor/job.h"
#include "pipeline/monitor/notify.h"
#include "pipeline/supervisor/privilege.h"
#include "pipeline/supervisor/signals.h"
#include "pipeline/supervisor/supervisor.h"
#include "system/cgroup.h"

/*
 * Blocks this large go back to the kernel when freed. Left to itself glibc raises the size, and the
 * copies made for each saved trace would then stay in the heap.
 */
#define LARGE_BLOCK (256 << 10)

struct monitor {
    struct watch_config config;
    struct monitor_options options;
    char *absolute_cgroup;
    struct ruleset *ruleset; /* until the supervisor takes it */
    struct caller caller;    /* of a job */
    struct job job;
    struct supervisor *supervisor;
    int signals;
};

static void monitor_free(struct monitor *monitor)
{
    supervisor_free(&monitor->supervisor);
    ruleset_free(&monitor->ruleset);
    caller_free(&monitor->caller);
    job_free(&monitor->job);
    close_fd(&monitor->signals);
    free(monitor->absolute_cgroup);
}

static bool runner_is_gone(const struct monitor_options *options)
{
    return options->runner && kill(options->runner, 0) && errno == ESRCH;
}

static int check_scope(struct monitor *monitor)
{
    struct monitor_options *options = &monitor->options;
    const char *cgroup = options->cgroup;
    if (cgroup && options->runner)
        return log_error(EINVAL, "give either --cgroup or --parent");
    if (options->job && !cgroup && !options->runner)
        return log_error(EINVAL, "--job needs to know what the job is: give --parent \"$PPID\" in "
                                 "a step's shell, or --cgroup");
    if (runner_is_gone(options))
        return log_error(ESRCH, "--parent: there is no process %d", options->runner);
    uint64_t id;
    int err = cgroup ? cgroup_id(cgroup, &id) : 0;
    if (err == -ENOTDIR)
        return log_error(err, "--cgroup: %s is no cgroup v2 directory; here they are under %s",
                         cgroup, cgroup_mount() ?: "no mount");
    if (err)
        return log_errno(err, "--cgroup: %s", cgroup);
    /* `revoke` is told this path, and has another working directory. */
    monitor->absolute_cgroup = cgroup && *cgroup != '/' ? realpath(cgroup, NULL) : NULL;
    options->cgroup = monitor->absolute_cgroup ?: cgroup;
    return 0;
}

/* Returns 1 in the foreground, whose part is then done. */
static int detach_job(struct monitor *monitor)
{
    if (text_equal(monitor->config.output.json, "-"))
        return log_error(EINVAL, "--job has no standard output: give --json a file");
    int err = caller_find(&monitor->caller) ?: job_detach(&monitor->job);
    monitor->config.output.markdown = monitor->job.markdown_path;
    return err;
}

static struct watch_plan make_plan(const struct monitor *monitor)
{
    const struct monitor_options *options = &monitor->options;
    struct watch_plan plan = {
        .mode = "monitor",
        .scope = options->cgroup ? SCOPE_CGROUP : SCOPE_HOST,
        .parent = options->runner,
        .cgroup = options->cgroup,
        .caller = options->job ? &monitor->caller : NULL,
        .job = options->job,
    };
    if (options->runner)
        plan.scope = SCOPE_CHILDREN;
    if (options->job || options->runner)
        plan.sandbox_type = "job";
    else if (monitor->config.sandbox)
        plan.sandbox_type = options->cgroup ? "cgroup" : "host";
    return plan;
}

static int attach(struct monitor *monitor)
{
    monitor->signals = signals_take();
    if (monitor->signals < 0)
        return monitor->signals;
    struct watch_plan plan = make_plan(monitor);
    privilege_raise_priority();
    int err = privilege_reduce_for_monitor(&monitor->config);
    err = err ?: supervisor_new(&monitor->supervisor, &monitor->config, &plan, &monitor->ruleset);
    return err ?: supervisor_start(monitor->supervisor, &(struct strings){0});
}

static void announce(struct monitor *monitor)
{
    if (monitor->options.runner)
        log_note("watching what process %d starts", monitor->options.runner);
    else
        log_note("watching %s", monitor->options.cgroup ?: "this host");
    /* The step that waits for a job's monitor prints the text so far. */
    supervisor_ask(monitor->supervisor, (struct ipc_message){.type = ORDER_DRAIN_OUTPUT});
    notify_send("READY=1");
    job_announce(&monitor->job);
}

static void reload(struct supervisor *supervisor)
{
    notify_send("RELOADING=1");
    notify_send(supervisor_reload(supervisor)
                    ? "READY=1\nSTATUS=The new rules are broken; using the old ones"
                    : "READY=1\nSTATUS=");
}

/* Returns whether a signal asked for the end. */
static bool handle_signals(struct monitor *monitor)
{
    for (struct signalfd_siginfo signal; signals_next(monitor->signals, &signal);) {
        if (signal.ssi_signo == SIGHUP)
            reload(monitor->supervisor);
        else if (signal_asks_to_end(signal.ssi_signo))
            return true;
    }
    return false;
}

/* The service manager's watchdog hears from the supervisor only while the analyser gets on. */
static void keep_watch(struct monitor *monitor)
{
    const struct analyser_link *analyser = &monitor->supervisor->analyser;
    for (uint64_t rounds = 0; analyser->stopper < 0 && !runner_is_gone(&monitor->options);) {
        if (supervisor_step(monitor->supervisor, monitor->signals) && handle_signals(monitor))
            return;
        if (analyser->progress->rounds != rounds)
            notify_alive();
        rounds = analyser->progress->rounds;
    }
}

static int conclude(struct monitor *monitor)
{
    struct supervisor *supervisor = monitor->supervisor;
    notify_send("STOPPING=1");
    int err = supervisor_finish(supervisor, -1);
    struct job_result result = {.findings = supervisor->analyser.progress->findings,
                                .trouble = err};
    result.fails = fail_on_is_met(&monitor->config.fail_on, &result.findings);
    if (supervisor->analyser.stopper >= 0 && monitor->options.job) {
        _cleanup_(json_free) cJSON *reply = job_result_to_json(&monitor->job, &result);
        control_answer_stop(supervisor->setup.control, supervisor->analyser.stopper, reply);
    }
    return result.fails ? EXIT_FAIL_ON : err;
}

int monitor_watch(const struct watch_config *config, const struct monitor_options *options)
{
    _cleanup_(monitor_free) struct monitor monitor = {*config, *options, .job = NO_JOB,
                                                      .signals = -1};
    monitor.config.output.append = !options->job;
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    int err = check_scope(&monitor) ?: ruleset_new(&monitor.ruleset, &config->rules, NULL);
    if (!err && options->job)
        err = detach_job(&monitor);
    if (err > 0)
        return 0;
    err = err ?: attach(&monitor);
    if (err)
        return err;
    announce(&monitor);
    keep_watch(&monitor);
    return conclude(&monitor);
}
