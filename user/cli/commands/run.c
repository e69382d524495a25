#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/run/child.h"
#include "cli/run/handover.h"
#include "cli/run/launch.h"
#include "cli/run/suspend.h"
#include "cli/run/tty.h"
#include "cli/settings.h"
#include "cli/watch/unset.h"
#include "cli/watch/watch.h"
#include "system/proc.h"

/* A wait for detached processes that is shorter than this needs no explanation. */
#define QUIET_LINGER SECOND
/* How long a stopped command's last output may take to reach its reader. */
#define LAST_OUTPUT SECOND
#define DRAIN_POLL_MS 5

static const char *user;
static uint64_t linger = 10 * SECOND;

struct run {
    struct launch launch;
    struct handover handover;
    struct watch *watch;
    struct child child;
    struct suspend_watch suspend;
    int signals;
    bool on_terminal;
    bool held;   /* alerts are waiting for the screen */
    int trouble; /* the watch broke down while the command ran */
};

static void run_free(struct run *run)
{
    relay_free(&run->launch.relay);
    watch_free(&run->watch);
    handover_finish(&run->handover);
    run_cgroup_remove(&run->launch.cgroup);
    caller_free(&run->launch.caller);
    strings_free(&run->child.elders);
    close_fd(&run->signals);
}

static bool screen_is_taken(const struct run *run)
{
    return run->on_terminal && !run->child.ended && tty_is_taken(relay_screen(&run->launch.relay));
}

static void hold_for_screen(void *context)
{
    struct run *run = context;
    if (run->held || !screen_is_taken(run))
        return;
    run->held = true;
    output_hold(run->watch->output, true);
}

static int open_watch(struct run *run)
{
    _cleanup_(ruleset_free) struct ruleset *ruleset = NULL;
    int err = ruleset_new(&ruleset, NULL);
    if (err)
        return err;
    if (geteuid() == 0)
        run_cgroups_sweep();
    if (settings.sensor != SENSOR_PRELOAD && geteuid() == 0)
        run_cgroup_make(&run->launch.cgroup);
    struct watch_plan plan = {
        .mode = "run",
        .sensor = {.scope = SCOPE_CHILDREN,
                   .parent = getpid(),
                   .cgroup = run->launch.cgroup.directory},
        .sandbox_type = "run",
        .before_alert = hold_for_screen,
        .context = run,
        .masks_output = settings.enforce,
    };
    err = watch_new(&run->watch, &plan, &ruleset);
    handover_hold(&run->handover);
    if (!err && !watch_uses_ebpf(run->watch)) {
        run->watch->plan.sensor.cgroup = NULL;
        run_cgroup_remove(&run->launch.cgroup);
    }
    return err;
}

/* The other end of a pipe must see it close when the command closes it. */
static void let_go_of_pipes(void)
{
    _cleanup_close_ int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; nothing >= 0 && fd <= STDOUT_FILENO; fd++) {
        struct stat status;
        if (!fstat(fd, &status) && S_ISFIFO(status.st_mode))
            dup2(nothing, fd);
    }
}

static int start_command(struct run *run)
{
    struct launch *launch = &run->launch;
    _cleanup_free_ char *executable = launch_find_executable(launch);
    watch_prepare(run->watch, &launch->caller, launch->args);
    unset_secrets_find(&run->watch->unset_secrets, &launch->caller.environment);
    int err = watch_start(run->watch, executable, &launch->caller.environment);
    if (!err && settings.enforce)
        err = relay_open(&launch->relay, observer_vault(run->watch->observer), launch->caller.uid);
    if (err)
        return err;
    /* Older versions of gVisor refuse it. The preload sensor then admits to those that are left. */
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) && watch_uses_ebpf(run->watch))
        return log_errno(errno, "cannot adopt the command's detached processes");
    watch_raise_priority();
    proc_own_children(&run->child.elders);
    sigset_t missed = signals_collect(run->signals);
    pid_t pid = launch_start(launch, run->watch->sensor);
    for (int number = 1; pid > 0 && number < NSIG; number++) {
        if (number != SIGCHLD && number != SIGPIPE && sigismember(&missed, number))
            kill(pid, number); /* such as a ^C while the sensor was loading */
    }
    run->child.pid = pid;
    run->child.has_leader = launch->relay.interactive;
    if (!settings.enforce)
        let_go_of_pipes();
    return pid < 0 ? pid : relay_start(&launch->relay);
}

/* Returns whether a signal has come. */
static bool wait_for_work(struct run *run)
{
    struct pollfd sources[1 + RELAY_LANES] = {{.fd = run->signals, .events = POLLIN}};
    int milliseconds = relay_plan_wait(&run->launch.relay, sources + 1);
    if (run->child.stopped)
        milliseconds = MIN(milliseconds, DRAIN_POLL_MS);
    if (run->trouble)
        poll(sources, ARRAY_SIZE(sources), milliseconds);
    else
        watch_wait(run->watch, sources, ARRAY_SIZE(sources), milliseconds);
    return sources[0].revents;
}

static void handle_signals(struct run *run)
{
    for (struct signalfd_siginfo signal; signals_next(run->signals, &signal);) {
        if (signal.ssi_signo == SIGWINCH || signal.ssi_signo == SIGCONT)
            relay_resize(&run->launch.relay);
        child_handle_signal(&run->child, &signal);
    }
}

/* The command is never cut short by a failure of the watch. */
static void step(struct run *run)
{
    struct relay *relay = &run->launch.relay;
    if (wait_for_work(run))
        handle_signals(run);
    hold_for_screen(run);
    bool released = run->held && !screen_is_taken(run);
    relay_take(relay);
    /* The program's last output may be what leaves its screen, and must go first. */
    if (released && relay_is_idle(relay)) {
        run->held = false;
        output_hold(run->watch->output, false);
    }
    run->trouble = run->trouble ?: watch_work(run->watch);
    relay_pass(relay, run->trouble ? NEVER : run->watch->caught_up);
}

/* What the command wrote last, as to leave its screen, must come before the shell's prompt. */
static void follow_stop(struct run *run)
{
    struct relay *relay = &run->launch.relay;
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + LAST_OUTPUT;
    while (run->child.stopped && !relay_is_drained(relay) && clock_read(CLOCK_MONOTONIC) < deadline)
        step(run);
    if (!run->child.stopped)
        return;
    relay_suspend(relay);
    child_follow_stop(&run->child);
    relay_resume(relay);
    child_continue(&run->child);
}

static void wait_for_command(struct run *run)
{
    const struct launch *launch = &run->launch;
    while (!run->child.ended) {
        step(run);
        if (run->child.stopped)
            follow_stop(run);
        else if (launch->relay.interactive)
            suspend_watch_step(&run->suspend, relay_screen(&launch->relay), run->child.pid,
                               launch->cgroup.directory);
    }
}

/* Fails if masking has spoiled an output. */
static int wait_for_reader(struct run *run)
{
    run->child.abandoned = false;
    relay_end(&run->launch.relay);
    while (!relay_is_done(&run->launch.relay) && !run->child.abandoned)
        step(run);
    int err = relay_check(&run->launch.relay);
    relay_free(&run->launch.relay);
    return err;
}

static void wait_for_detached(struct run *run)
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
    if (run->child.survivors)
        watch_add_gap(run->watch, "still_running",
                      "processes that the command started outlived the watch; see --linger");
}

static void admit_unset_secrets(struct watch *watch)
{
    /* A program that had the variable may be among the last events. */
    uint64_t ended = clock_read(CLOCK_BOOTTIME);
    while (watch->unset_secrets.count && watch->caught_up < ended && !watch_work(watch))
        ;
    array_each(name, &watch->unset_secrets) {
        _cleanup_free_ char *detail = xformat("--secret-env %s", unset_secret_shown(*name));
        watch_add_gap(watch, "secret_env_unset", detail);
    }
}

/* Returns credtrace's own exit status, or 0 if the command's ending, a wait() status, stands. */
static int watch_command(char **args, int *ending)
{
    _cleanup_(run_free) struct run run = {.launch.args = args, .signals = -1};
    run.on_terminal = isatty(STDERR_FILENO);
    inheritance_save(&run.launch.inheritance);
    int err = caller_find(&run.launch.caller);
    if (err)
        return err;
    handover_plan(&run.handover, &run.launch.caller);
    err = user ? caller_change_user(&run.launch.caller, user) : 0;
    if (err)
        return err;
    run.signals = signals_take();
    err = MIN(run.signals, 0) ?: open_watch(&run) ?: start_command(&run);
    if (err)
        return err;

    wait_for_command(&run);
    wait_for_detached(&run);
    int spoiled = wait_for_reader(&run);
    admit_unset_secrets(run.watch);
    *ending = run.child.status;
    handover_finish(&run.handover); /* now, since a file that is replaced passes on its owner */
    err = watch_finish(run.watch, shell_status(*ending));
    if (fail_on_is_met(&settings.fail_on, &run.watch->findings))
        return EXIT_FAIL_ON;
    return run.trouble ?: err ?: spoiled;
}

static int run_command_line(int count, char **operands)
{
    if (!count)
        return log_error(EINVAL, "run needs a command; see 'credtrace run --help'");
    int ending = 0;
    int status = watch_command(operands, &ending);
    if (status)
        return status;
    share_fate(ending);
    return shell_status(ending);
}

static const struct option_spec own_options[] = {
    {"user", "NAME", "run COMMAND as this user", option_text, &user},
    {"linger", "TIME",
     "how long to watch processes that outlive COMMAND (default 10s); any that are left then make "
     "the verdict inconclusive",
     option_duration, &linger},
    {0},
};

const struct command run_command = {
    .name = "run",
    .operands = "-- COMMAND...",
    .summary = "watch one command and all that it starts",
    .description =
        "Runs COMMAND with the streams, terminal and signals that it would have had, and reports "
        "on standard error each credential that leaves. Through sudo, COMMAND gets the caller's "
        "user, groups, environment and PATH.\n"
        "The exit status is COMMAND's own, or 123 when --fail-on is met, 125 when credtrace "
        "fails, 126 when COMMAND cannot be executed and 127 when it is not found.",
    .examples = {{"Watch an install", "sudo credtrace run -- npm install"},
                 {"Without privilege", "credtrace run --sensor preload -- pip install ."},
                 {"Fail a build on a leak, and keep a trace",
                  "sudo credtrace run --fail-on high --record build.trace.gz -- make"}},
    .options = {own_options, watch_options, rule_options, output_options, key_options,
                control_options},
    .wraps_command = true,
    .run = run_command_line,
};
