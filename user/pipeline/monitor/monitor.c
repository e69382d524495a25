#include "pipeline/monitor/monitor.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "observe/containers/store.h"
#include "pipeline/monitor/job.h"
#include "pipeline/supervisor/daemon.h"
#include "pipeline/supervisor/privilege.h"
#include "system/cgroup.h"
#include "system/proc.h"

struct monitor {
    struct watch_config config;
    struct monitor_options options;
    char *absolute_cgroup;
    struct ruleset *ruleset; /* until the supervisor takes it */
    struct caller caller;    /* of a job */
    struct job job;
    struct daemon daemon;
};

static void monitor_free(struct monitor *monitor)
{
    daemon_free(&monitor->daemon);
    ruleset_free(&monitor->ruleset);
    caller_free(&monitor->caller);
    job_free(&monitor->job);
    free(monitor->absolute_cgroup);
}

static bool runner_is_gone(const struct monitor_options *options)
{
    return options->runner && kill(options->runner, 0) && errno == ESRCH;
}

/* A monitor in a container must see the host's processes, and its cgroups as the host names them.
 */
static int reach_host(bool needs_all)
{
    if (needs_all && !proc_shows_host())
        return log_error(EINVAL,
                         "the host's processes cannot be seen from this PID namespace: start "
                         "the container with --pid=host, or give --cgroup");
    int err = proc_shows_host() ? cgroup_join_namespace_of(1) : 0;
    if (err)
        return log_errno(err, "cannot enter the host's cgroup namespace; give the container "
                              "--cgroupns=host or CAP_SYS_ADMIN");
    _cleanup_free_ char *root = cgroup_directory("/");
    if (needs_all && cgroup_mount() && !root)
        return log_error(EINVAL, "only a part of the cgroup tree is mounted: mount the host's "
                                 "/sys/fs/cgroup into the container");
    return 0;
}

static int check_scope(struct monitor *monitor)
{
    struct monitor_options *options = &monitor->options;
    bool is_whole_host = !options->cgroup && !options->runner && !options->job;
    int err = reach_host(is_whole_host);
    if (err)
        return err;
    if (is_whole_host && monitor->config.dry_run)
        options->cgroup = cgroup_mount();
    const char *cgroup = options->cgroup;
    if (cgroup && options->runner)
        return log_error(EINVAL, "give either --cgroup or --parent");
    if (options->job && !cgroup && !options->runner)
        return log_error(EINVAL, "--job needs to know what the job is: give --parent \"$PPID\" in "
                                 "a step's shell, or --cgroup");
    if (runner_is_gone(options))
        return log_error(ESRCH, "--parent: there is no process %d", options->runner);
    uint64_t id;
    err = cgroup ? cgroup_id(cgroup, &id) : 0;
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

/*
 * A runner logs whatever its children print. A shell does not: it also gives them pipes and files,
 * as in $(…), and prints secrets itself.
 */
static bool is_shell(pid_t pid, const struct rules *rules)
{
    _cleanup_free_ char *executable = proc_link(pid, "exe");
    return executable_is_shell(rules, executable);
}

static struct watch_plan make_plan(const struct monitor *monitor)
{
    const struct monitor_options *options = &monitor->options;
    struct watch_plan plan = {
        .mode = "monitor",
        .scope = options->cgroup ? SCOPE_CGROUP : SCOPE_HOST,
        .parent = options->runner,
        .watches_parent = options->runner && is_shell(options->runner, monitor->ruleset->rules),
        .cgroup = options->cgroup,
        .caller = options->job ? &monitor->caller : NULL,
        .job = options->job,
    };
    /* Enforcement could not hold the traffic of a container outside its cgroup. */
    plan.follows_containers = options->job && !monitor->config.enforce && proc_shows_host() &&
                              store_any_exists(monitor->ruleset->rules);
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
    struct daemon *daemon = &monitor->daemon;
    struct watch_plan plan = make_plan(monitor);
    privilege_raise_priority();
    int err = daemon_prepare(daemon) ?: privilege_reduce_for_monitor(&monitor->config);
    err = err ?: supervisor_new(&daemon->supervisor, &monitor->config, &plan, &monitor->ruleset);
    return err ?: supervisor_start(daemon->supervisor, &(struct strings){0});
}

static void announce(struct monitor *monitor)
{
    if (monitor->options.runner)
        log_note("watching what process %d starts", monitor->options.runner);
    else
        log_note("watching %s", monitor->options.cgroup ?: "this host");
    daemon_announce(&monitor->daemon);
    job_announce(&monitor->job);
}

static bool is_over(struct daemon *daemon)
{
    const struct monitor *monitor = container_of(daemon, struct monitor, daemon);
    return daemon->supervisor->analyser.stopper >= 0 || runner_is_gone(&monitor->options);
}

static int conclude(struct monitor *monitor)
{
    struct supervisor *supervisor = monitor->daemon.supervisor;
    int err = supervisor_finish(supervisor, -1);
    struct job_result result = {.findings = supervisor->analyser.progress->findings,
                                .trouble = err};
    result.fails = fail_on_is_met(&monitor->config.fail_on, &result.findings);
    if (supervisor->analyser.stopper >= 0 && monitor->options.job) {
        if (monitor->config.output.log)
            dprintf(monitor->job.text, "credtrace: the alerts and the verdict are in %s\n",
                    monitor->config.output.log);
        _cleanup_(json_free) cJSON *reply = job_result_to_json(&monitor->job, &result);
        control_answer_stop(supervisor->setup.control, supervisor->analyser.stopper, reply);
    }
    return result.fails ? EXIT_FAIL_ON : err;
}

int monitor_watch(const struct watch_config *config, const struct monitor_options *options)
{
    _cleanup_(monitor_free) struct monitor monitor = {*config, *options, .job = NO_JOB,
                                                      .daemon = {.signals = -1, is_over}};
    monitor.config.output.append = !options->job;
    monitor.config.output.heartbeat = config->heartbeat;
    int err = check_scope(&monitor) ?: ruleset_new(&monitor.ruleset, &config->rules, NULL);
    if (!err && options->job)
        err = detach_job(&monitor);
    if (err > 0)
        return 0;
    err = err ?: attach(&monitor);
    if (err)
        return err;
    announce(&monitor);
    daemon_run(&monitor.daemon);
    return conclude(&monitor);
}
