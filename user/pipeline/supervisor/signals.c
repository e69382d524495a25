#include "pipeline/supervisor/signals.h"

#include <unistd.h>

#include "base/log.h"
#include "privsep/confine.h"

int signals_take(void)
{
    sigset_t taken = block_signals();
    /*
     * If SIGCHLD was inherited as ignored, the kernel would discard the children's exit statuses.
     */
    signal(SIGCHLD, SIG_DFL);

    int fd = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    return fd < 0 ? log_errno(errno, "cannot take signals") : fd;
}

bool signals_next(int fd, struct signalfd_siginfo *signal)
{
    return read(fd, signal, sizeof(*signal)) == sizeof(*signal);
}

sigset_t signals_collect(int fd)
{
    sigset_t waiting;
    sigemptyset(&waiting);
    for (struct signalfd_siginfo signal; signals_next(fd, &signal);)
        sigaddset(&waiting, signal.ssi_signo);
    return waiting;
}

bool signal_asks_to_end(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGQUIT || number == SIGHUP;
}

void signal_raise_default(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}
