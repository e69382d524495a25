#include "pipeline/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "privsep/worker.h"
#include "system/proc.h"

/* Stops the supervisor, because the shell notices a stopped job only if its own child stops. */
static void stop_with(struct child *child, int number)
{
    if (child->has_leader) {
        /*
         * The user's terminal is raw, so ^Z went to the command as a key and signalled nobody here.
         * The whole group is signalled, to stop a script that runs credtrace too.
         */
        kill(0, SIGTSTP);
        signal_raise_default(SIGTSTP);
        return;
    }
    _cleanup_close_ int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (terminal < 0 && !child->asked_to_stop)
        return;
    pid_t group = getpgid(child->pid);
    bool had_terminal = tcgetpgrp(terminal) == group;

    /*
     * SIGTSTP replaces SIGSTOP, since the kernel ignores it if no shell is left to resume the job.
     */
    signal_raise_default(number == SIGSTOP ? SIGTSTP : number);

    child->asked_to_stop = false;
    if (had_terminal && tcgetpgrp(terminal) == getpgrp())
        tcsetpgrp(terminal, group);
}

void child_follow_stop(struct child *child)
{
    stop_with(child, child->stopped);
    child->stopped = 0;
}

/*
 * Consumes the SIGCONT that woke the supervisor. Otherwise it would be forwarded as a second one.
 */
void child_continue(const struct child *child)
{
    if (!child->has_leader)
        return;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGCONT);
    sigtimedwait(&one, NULL, &(struct timespec){0});
    kill(child->pid, SIGCONT);
}

/*
 * As a subreaper, the supervisor inherits every orphan. So any process that the command left behind
 * is one of the supervisor's children, or descends from one. In a sandbox, init inherits them.
 */
static bool has_younger_children(const struct child *child)
{
    if (child->sandbox)
        return broker_sandbox_is_populated(child->sandbox);
    _cleanup_(strings_free) struct strings children = {0};
    proc_own_children(&children);
    array_each(pid, &children) {
        if (!strings_contain(&child->earlier_children, *pid) &&
            !workers_include((pid_t)strtol(*pid, NULL, 10)))
            return true;
    }
    return false;
}

static void reap(struct child *child)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0) {
        if (workers_claim(pid, status) || pid != child->pid || child->ended)
            continue;
        child->stopped = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
        if (WIFEXITED(status) || WIFSIGNALED(status)) {
            child->ended = true;
            child->status = status;
        }
    }
    child->survivors = pid == 0 && (!child->ended || has_younger_children(child));
}

static bool is_from_own_tree(const struct signalfd_siginfo *signal)
{
    pid_t sender = signal->ssi_pid;
    return sender == getpid() || proc_descends_from(sender, getpid());
}

/*
 * Whether the command has missed a signal that the supervisor got. Keys such as ^C, and a `kill 0`
 * by the command, signal the whole process group, so the command has had those. A hangup goes only
 * to the session's leader, and an alarm that was set before credtrace's exec goes only to the
 * supervisor.
 */
static bool should_forward(const struct child *child, const struct signalfd_siginfo *signal)
{
    bool is_hangup = signal->ssi_signo == SIGHUP || signal->ssi_signo == SIGCONT;
    bool command_missed_it = getsid(0) == getpid() || getsid(child->pid) != getsid(0);
    if (signal->ssi_code == SI_KERNEL)
        return signal->ssi_signo == SIGALRM || (is_hangup && command_missed_it);
    return !is_from_own_tree(signal);
}

void child_handle_signal(struct child *child, const struct signalfd_siginfo *signal)
{
    int number = signal->ssi_signo;
    child->asked_to_stop |= number == SIGTSTP;
    if (number == SIGCHLD)
        reap(child);
    else if (child->sandbox && broker_sandbox_sent(child->sandbox, signal))
        return;
    else if (child->ended)
        child->abandoned |= signal_asks_to_end(number) && !is_from_own_tree(signal);
    else if (should_forward(child, signal))
        kill(child->pid, number);
}

void child_take_back_terminal(void)
{
    _cleanup_close_ int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    pid_t foreground = tcgetpgrp(terminal);
    if (foreground > 0 && kill(-foreground, 0) && errno == ESRCH)
        tcsetpgrp(terminal, getpgrp());
}

int shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void die_by_same_signal(int status)
{
    if (!WIFSIGNALED(status))
        return;
    prctl(PR_SET_DUMPABLE, 0);
    signal_raise_default(WTERMSIG(status));
}
