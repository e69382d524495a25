#include "pipeline/run/launch.h"

#include <fcntl.h>
#include <paths.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "pipeline/run/leader.h"
#include "privsep/ipc.h"
#include "secrets/discover.h"
#include "system/cgroup.h"

enum launch_step {
    STEP_CGROUP,
    STEP_STREAMS,
    STEP_SANDBOX,
    STEP_SENSOR,
    STEP_USER,
    STEP_EXEC,
};

/* What the forked child writes to the supervisor if it fails before or at exec. */
struct launch_failure {
    enum launch_step step;
    int err;
};

void inheritance_save(struct inheritance *inheritance)
{
    sigprocmask(SIG_BLOCK, NULL, &inheritance->blocked);
    sigemptyset(&inheritance->ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inheritance->ignored, number);
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &inheritance->limits[resource]);
    inheritance->priority = getpriority(PRIO_PROCESS, 0);
}

static void inheritance_restore(const struct inheritance *inheritance)
{
    setpriority(PRIO_PROCESS, 0, inheritance->priority);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        setrlimit(resource, &inheritance->limits[resource]);
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&inheritance->ignored, number) ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
}

char *launch_find_executable(const struct launch *launch)
{
    const char *name = launch->args[0];
    if (strchr(name, '/'))
        return xstrdup(name);
    _cleanup_free_ char *path = xstrdup(caller_variable(&launch->caller, "PATH") ?: _PATH_DEFPATH);
    for (char *rest = path; rest;) {
        const char *directory = strsep(&rest, ":");
        _cleanup_free_ char *candidate = xformat("%s/%s", *directory ? directory : ".", name);
        struct stat status;
        if (stat(candidate, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & 0111)
            return take_ptr(candidate);
    }
    return NULL;
}

/*
 * A process cannot enter a PID namespace, but its next child is born there. This makes that child a
 * sibling, so that the command is still the supervisor's own child, and returns only in it.
 */
static int continue_in_sibling(pid_t *sibling)
{
    long pid =
        syscall(SYS_clone, CLONE_PARENT | CLONE_PARENT_SETTID | SIGCHLD, NULL, sibling, NULL, NULL);
    if (pid > 0)
        _exit(EXIT_SUCCESS);
    return pid < 0 ? -errno : 0;
}

/*
 * At its exit, an interactive shell gives the terminal back to the process group that it started
 * in. From a PID namespace it cannot name the supervisor's, and dash then loses its exit status. So
 * in a sandbox such a shell starts in the group that it would make for itself anyway.
 */
static bool needs_own_group(const struct launch *launch)
{
    char **args = launch->args;
    bool is_interactive_shell = text_ends_with(args[0], "sh") && isatty(STDERR_FILENO) &&
                                (!args[1] || (text_equal(args[1], "-i") && !args[2]));
    return is_interactive_shell && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static int enter_sandbox(const struct launch *launch, const struct relay *relay, pid_t *sibling)
{
    bool own_group = needs_own_group(launch);
    int err = broker_sandbox_join(launch->sandbox, launch->directory);
    /* A leader stays out of the PID namespace, whose /proc would show its real arguments. */
    if (err || relay->interactive)
        return err;
    err = continue_in_sibling(sibling);
    if (!err && own_group && (setpgid(0, 0) || tcsetpgrp(STDIN_FILENO, getpid())))
        err = -errno;
    return err;
}

/* Returns only on failure. Nothing here logs: the parent explains the failure. */
static struct launch_failure become_command(const struct launch *launch, struct sensor *sensor,
                                            const struct relay *relay, char **args,
                                            char **environment, pid_t *sibling)
{
    int err = launch->cgroup.directory ? cgroup_enter(launch->cgroup.directory, 0) : 0;
    if (err)
        return (struct launch_failure){STEP_CGROUP, err};
    err = relay_enter(relay);
    if (err)
        return (struct launch_failure){STEP_STREAMS, err};
    err = launch->sandbox ? enter_sandbox(launch, relay, sibling) : 0;
    if (err)
        return (struct launch_failure){STEP_SANDBOX, err};
    err = relay->interactive ? leader_start() : 0;
    if (err)
        return (struct launch_failure){STEP_STREAMS, err};
    inheritance_restore(&launch->inheritance);
    err = caller_become(&launch->caller);
    if (err)
        return (struct launch_failure){STEP_USER, err};
    err = sensor->loader->enter(sensor, args[1], (const char **)&args[0]);
    if (err)
        return (struct launch_failure){STEP_SENSOR, err};
    environ = environment;
    args += args[0] ? 0 : 2;
    execvp(args[0], args);
    return (struct launch_failure){STEP_EXEC, -errno};
}

/* Returns "NAME=value", or NULL. */
static const char *variable_with_value(const struct strings *environment, const char *value)
{
    array_each(variable, environment) {
        const char *equals = *variable ? strchr(*variable, '=') : NULL;
        if (equals && *value && text_equal(equals + 1, value))
            return *variable;
    }
    return NULL;
}

static pid_t explain_failure(const struct launch *launch, pid_t pid, struct launch_failure failure)
{
    static const char *const steps[] = {
        [STEP_CGROUP] = "move the command to its cgroup",
        [STEP_STREAMS] = "relay the command's streams",
        [STEP_SANDBOX] = "start the command in its sandbox, in this directory",
        [STEP_SENSOR] = "put the command under the sensor",
        [STEP_USER] = "change to the command's user",
    };
    if (failure.step != STEP_EXEC) {
        waitpid(pid, NULL, 0);
        return log_errno(failure.err, "cannot %s", steps[failure.step]);
    }
    /* `run -- NAME=value COMMAND` is a likely mistake, and its value may be a secret. */
    const char *name = launch->args[0];
    int len = strcspn(name, "=");
    const char *variable = *name == '/' ? NULL : variable_with_value(&launch->environment, name);
    if (name[len])
        log_line(LOG_LEVEL_ERROR, 0, "cannot run %.*s=…: set variables before credtrace", len,
                 name);
    else if (holds_opaque_blob(name, len) && !strchr(name, '/'))
        log_line(LOG_LEVEL_ERROR, -failure.err,
                 "cannot run the command, whose name looks like a secret");
    else if (variable)
        log_line(LOG_LEVEL_ERROR, -failure.err, "cannot run the command in $%.*s",
                 (int)strcspn(variable, "="), variable);
    else if (failure.err == -ENOENT && !strchr(name, '/'))
        log_line(LOG_LEVEL_ERROR, 0, "%s: command not found", name);
    else
        log_line(LOG_LEVEL_ERROR, -failure.err, "cannot run %s", name);
    return pid;
}

/*
 * Makes the list {NULL, executable, args…}, which borrows its strings. The sensor may put a
 * launcher in the first slot. If it does not, the first two slots are skipped.
 */
static char **list_arguments(char *executable, char **args)
{
    size_t count = 0;
    while (args[count])
        count++;
    char **all = xalloc((count + 3) * sizeof(*all));
    all[1] = executable;
    memcpy(all + 2, args, (count + 1) * sizeof(*all));
    return all;
}

static void unshare_pid(pid_t **pid)
{
    ipc_unshare(*pid, sizeof(**pid));
}

pid_t launch_start(const struct launch *launch, struct sensor *sensor, const struct relay *relay)
{
    const struct strings *variables = &launch->environment;
    _cleanup_free_ char **environment = xalloc((variables->count + 1) * sizeof(*environment));
    for (size_t i = 0; i < variables->count; i++)
        environment[i] = variables->items[i];
    _cleanup_free_ char **args = list_arguments(launch->executable, launch->args);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return log_errno(errno, "cannot start the command");
    _cleanup_close_ int listen = ends[0], tell = ends[1];
    _cleanup_(unshare_pid) pid_t *sibling = ipc_share(sizeof(*sibling));
    struct launch_failure failure;
    pid_t pid = fork();
    if (pid < 0)
        return log_errno(errno, "cannot start the command");
    if (pid == 0) {
        failure = become_command(launch, sensor, relay, args, environment, sibling);
        if (write(tell, &failure, sizeof(failure)) < 0)
            _exit(EXIT_TROUBLE);
        _exit(failure.err == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
    }
    close_fd(&tell);
    bool failed = read(listen, &failure, sizeof(failure)) == sizeof(failure);
    if (*sibling) {
        waitpid(pid, NULL, 0);
        pid = *sibling;
    }
    return failed ? explain_failure(launch, pid, failure) : pid;
}
