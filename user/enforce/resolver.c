#include "enforce/resolver.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "privsep/confine.h"

#define RESOLVER_TIMEOUT (2 * SECOND)

bool resolver_start(struct resolver *resolver, resolver_work *work, const void *context)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    _cleanup_close_ int ours = ends[0], theirs = ends[1];
    pid_t pid = fork();
    if (pid == 0) {
        log_set_sink(NULL, NULL);
        confine_descriptors(&(fd_list){&theirs, 1, 0});
        if (confine_process(CONFINE_OUTPUT_HELPER, "credtrace-dns"))
            _exit(EXIT_TROUBLE);
        work(context, theirs);
        _exit(0);
    }
    if (pid > 0)
        *resolver =
            (struct resolver){pid, take_fd(ours), clock_read(CLOCK_MONOTONIC) + RESOLVER_TIMEOUT};
    return pid > 0;
}

bool resolver_read(const struct resolver *resolver, void *answer, size_t size)
{
    uint64_t left = resolver->deadline - MIN(resolver->deadline, clock_read(CLOCK_MONOTONIC));
    struct pollfd answers = {resolver->answers, POLLIN, 0};
    return poll(&answers, 1, (int)(left / MILLISECOND)) > 0 &&
           read(resolver->answers, answer, size) == (ssize_t)size;
}

void resolver_stop(struct resolver *resolver)
{
    close_fd(&resolver->answers);
    kill(resolver->pid, SIGKILL);
    waitpid(resolver->pid, NULL, 0);
}
