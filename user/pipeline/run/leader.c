#include "pipeline/run/leader.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pipeline/run/child.h"

static void follow(pid_t command)
{
    for (int status; waitpid(command, &status, WNOHANG | WUNTRACED) > 0;) {
        if (WIFSTOPPED(status)) {
            raise(SIGSTOP);
        } else {
            die_by_same_signal(status);
            _exit(shell_status(status));
        }
    }
}

/* Forwards a signal. SIGCONT and SIGHUP go to the command's whole group, as a shell sends them. */
static void pass_on(pid_t command, int number)
{
    pid_t group = getpgid(command);
    bool for_job = (number == SIGCONT || number == SIGHUP) && group > 0;
    kill(for_job ? -group : command, number);
}

static __attribute__((noreturn)) void lead(pid_t command)
{
    closefrom(STDIN_FILENO);
    sigset_t all;
    sigfillset(&all);
    for (siginfo_t signal;;) {
        if (sigwaitinfo(&all, &signal) < 0)
            continue;
        if (signal.si_signo == SIGCHLD)
            follow(command);
        else if (signal.si_code == SI_KERNEL || signal.si_pid == getppid())
            pass_on(command, signal.si_signo);
    }
}

int leader_start(void)
{
    if (setsid() < 0 || ioctl(STDIN_FILENO, TIOCSCTTY, 0))
        return -errno;
    pid_t command = fork();
    if (command > 0)
        lead(command);
    return command < 0 || setpgid(0, 0) || tcsetpgrp(STDIN_FILENO, getpid()) ? -errno : 0;
}
