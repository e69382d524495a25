#include "pipeline/run/run.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/log.h"
#include "pipeline/run/brokered.h"
#include "pipeline/run/caller_files.h"
#include "pipeline/run/child.h"
#include "pipeline/run/launch.h"
#include "pipeline/run/suspend.h"
#include "pipeline/supervisor/privilege.h"
#include "pipeline/supervisor/supervisor.h"
#include "system/proc.h"

/* A wait for detached processes that is shorter than this needs no explanation. */
#define QUIET_LINGER SECOND

struct run {
    const struct watch_config *config;
    struct launch launch;
    struct caller_files caller_files;
    struct supervisor *supervisor;
    struct relay *relay;
    struct child child;
    struct suspend_watch suspend;
    int signals;
};

static void run_free(struct run *run)
{
    broker_sandbox_free(&run->launch.sandbox);
    supervisor_free(&run->supervisor);
    caller_files_give_back(&run->caller_files);
    run_cgroup_remove(&run->launch.cgroup);
    caller_free(&run->launch.caller);
    free(run->launch.executable);
    caller_wipe_environment(&run->launch.environment);
    strings_free(&run->child.earlier_children);
    close_fd(&run->signals);
}

static int open_supervisor(struct run *run)
{
    struct launch *launch = &run->launch;
    _cleanup_(ruleset_free) struct ruleset *ruleset = NULL;
    int err = ruleset_new(&ruleset, &run->config->rules, NULL);
    if (err)
        return err;
    if (geteuid() == 0)
        run_cgroups_sweep();
    if (run->config->sensor != SENSOR_PRELOAD && geteuid() == 0)
        run_cgroup_make(&launch->cgroup,
                        config_filters_in_kernel(run->config) && config_blocks(run->config));
    struct watch_plan plan = {
        .mode = "run",
        .scope = SCOPE_CHILDREN,
        .parent = getpid(),
        .cgroup = launch->cgroup.directory,
        .sandbox_type = "run",
        .caller = &launch->caller,
        .command = launch->args,
        .executable = launch->executable,
    };
    privilege_raise_priority();
    err = supervisor_new(&run->supervisor, run->config, &plan, &ruleset);
    run->relay = &run->supervisor->setup.relay;
    if (!run->supervisor->setup.plan.cgroup)
        run_cgroup_remove(&launch->cgroup);
    return err;
}

static int start_watch(struct run *run)
{
    struct launch *launch = &run->launch;
    launch->executable = launch_find_executable(launch);
    array_each(variable, &launch->caller.environment)
        strings_add(&launch->environment, *variable);
    proc_own_children(&run->child.earlier_children);
    int err = open_supervisor(run);
    if (!err && run->config->broker)
        err = brokered_begin(launch, &run->supervisor->setup);
    err = err ?: supervisor_start(run->supervisor, &launch->environment);
    caller_files_hold(&run->caller_files);
    if (!err && run->config->broker)
        err = brokered_finish(launch, &run->supervisor->setup);
    return err;
}

static int start_command(struct run *run)
{
    const struct watch_setup *setup = &run->supervisor->setup;
    /* Older versions of gVisor refuse it. The preload sensor then admits to those that are left. */
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) && setup->sensor->in_kernel)
        return log_errno(errno, "cannot adopt the command's detached processes");
    sigset_t missed = signals_collect(run->signals);
    pid_t pid = launch_start(&run->launch, setup->sensor, run->relay);
    if (pid < 0)
        return pid;
    for (int number = 1; number < NSIG; number++) {
        if (number != SIGCHLD && number != SIGPIPE && sigismember(&missed, number))
            kill(pid, number); /* such as a ^C while the sensor was loading */
    }
    run->child.pid = pid;
    run->child.sandbox = run->launch.sandbox;
    run->child.has_leader = run->relay->interactive;
    /* A terminal's entrance stays open: the command may close its streams and go on with /dev/tty.
     */
    if (!run->relay->interactive)
        relay_close_entrances(run->relay);
    watch_setup_release_pipes(setup);
    supervisor_enter_phase(run->supervisor, ORDER_COMMAND_STARTED);
    return 0;
}

static void handle_signals(struct run *run)
{
    for (struct signalfd_siginfo signal; signals_next(run->signals, &signal);) {
        if (signal.ssi_signo == SIGWINCH || signal.ssi_signo == SIGCONT)
            relay_resize(run->relay);
        /* The whole group may have been stopped, and only the supervisor continued. */
        if (signal.ssi_signo == SIGCONT)
            worker_signal(&run->supervisor->analyser.worker, SIGCONT);
        child_handle_signal(&run->child, &signal);
    }
}

static void step(struct run *run)
{
    if (supervisor_step(run->supervisor, run->signals))
        handle_signals(run);
    if (run->launch.sandbox)
        broker_sandbox_tend(run->launch.sandbox);
}

/*
 * What the command wrote last, as to leave its screen, must come before the shell's prompt. The
 * analyser stops too, or it would take the shell's keys and change the terminal's modes.
 */
static void follow_stop(struct run *run)
{
    struct worker *analyser = &run->supervisor->analyser.worker;
    supervisor_ask(run->supervisor, (struct ipc_message){.type = ORDER_DRAIN_OUTPUT});
    handle_signals(run);
    if (!run->child.stopped)
        return;
    worker_pause(analyser);
    relay_suspend(run->relay);
    child_follow_stop(&run->child);
    relay_resume(run->relay);
    worker_signal(analyser, SIGCONT);
    child_continue(&run->child);
}

static void wait_for_command(struct run *run)
{
    while (!run->child.ended) {
        step(run);
        if (run->child.stopped)
            follow_stop(run);
        else if (run->relay->interactive)
            suspend_watch_step(&run->suspend, relay_screen(run->relay), run->child.pid,
                               run->launch.cgroup.directory);
    }
    supervisor_enter_phase(run->supervisor, ORDER_COMMAND_ENDED);
}

static void end_sandbox(struct run *run)
{
    if (run->child.survivors)
        log_note("the processes that the command left running end with its sandbox; see --linger");
    run->child.sandbox = NULL;
    broker_sandbox_free(&run->launch.sandbox);
    child_take_back_terminal();
}

static void wait_for_detached(struct run *run, uint64_t linger)
{
    uint64_t began = clock_read(CLOCK_MONOTONIC);
    bool explained = false;
    for (uint64_t waited = 0; run->child.survivors && !run->child.abandoned && waited < linger;
         waited = clock_read(CLOCK_MONOTONIC) - began) {
        if (waited >= QUIET_LINGER && !explained)
            log_note("the command left processes running; watching them for up to %g s (--linger)",
                     (double)linger / SECOND);
        explained = waited >= QUIET_LINGER;
        step(run);
    }
    if (run->launch.sandbox)
        end_sandbox(run);
    else if (run->child.survivors)
        supervisor_add_gap(run->supervisor, "still_running",
                           "processes that the command started outlived the watch; see --linger");
}

static void wait_for_reader(struct run *run)
{
    const struct supervisor *supervisor = run->supervisor;
    unsigned deaths = supervisor->deaths;
    run->child.abandoned = false;
    supervisor_enter_phase(run->supervisor, ORDER_END_OUTPUT);
    while (run->relay->count && !supervisor->analyser.answered[ORDER_END_OUTPUT] &&
           supervisor->deaths == deaths && !run->child.abandoned)
        step(run);
}

/* Returns credtrace's own exit status, or 0 if the command's ending, a wait() status, stands. */
static int watch_command(const struct watch_config *config, const struct run_options *options,
                         int *ending)
{
    _cleanup_(run_free) struct run run = {config, .launch.args = options->command, .signals = -1};
    inheritance_save(&run.launch.inheritance);
    int err = caller_find(&run.launch.caller);
    if (err)
        return err;
    caller_files_plan(&run.caller_files, config, &run.launch.caller);
    err = options->user ? caller_change_user(&run.launch.caller, options->user) : 0;
    if (err)
        return err;
    run.signals = signals_take();
    err = MIN(run.signals, 0) ?: start_watch(&run) ?: start_command(&run);
    if (err)
        return err;
    /* The command is never cut short by a failure of the watch. */
    int trouble = privilege_reduce_for_run(config, run.supervisor->setup.sensor->in_kernel);

    wait_for_command(&run);
    wait_for_detached(&run, options->linger);
    wait_for_reader(&run);
    *ending = run.child.status;
    caller_files_give_back(
        &run.caller_files); /* now, since a file that is replaced passes on its owner */
    err = supervisor_finish(run.supervisor, shell_status(*ending));
    if (fail_on_is_met(&config->fail_on, &run.supervisor->analyser.progress->findings))
        return EXIT_FAIL_ON;
    return trouble ?: err;
}

int run_watched(const struct watch_config *config, const struct run_options *options)
{
    int ending = 0;
    int status = watch_command(config, options, &ending);
    if (status)
        return status;
    die_by_same_signal(ending);
    return shell_status(ending);
}
