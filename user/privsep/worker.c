#include "privsep/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "privsep/ipc.h"

#define RESTART_INTERVAL SECOND

/* The program may not start without these, and they hold no secret. */
static const char *const inherited_variables[] = {"LD_LIBRARY_PATH=", "ASAN_OPTIONS="};

static ARRAY(struct worker *) running;
static struct {
    workers_listener *tell;
    void *context;
} listening;

static void announce(bool forking)
{
    ARRAY(pid_t) pids = {0};
    array_each(worker, &running)
        *array_push(&pids) = (*worker)->pid;
    if (listening.tell)
        listening.tell(pids.items, pids.count, forking, listening.context);
    array_free(&pids);
}

void workers_listen(workers_listener *listener, void *context)
{
    listening.tell = listener;
    listening.context = context;
    announce(false);
}

pid_t worker_fork(struct worker *worker)
{
    worker->started = clock_read(CLOCK_MONOTONIC);
    _cleanup_close_ int ours = -1, theirs = -1;
    int err = ipc_pair(&ours, &theirs);
    if (err)
        return log_errno(err, "cannot start %s", worker->name);

    announce(true);
    pid_t pid = fork();
    if (!pid) {
        log_set_sink(NULL, NULL);
        worker->socket = take_fd(theirs);
        return 0;
    }
    if (pid > 0) {
        worker->pid = pid;
        worker->socket = take_fd(ours);
        worker->status = 0;
        worker->reaped = false;
        *array_push(&running) = worker;
    }
    err = pid < 0 ? log_errno(errno, "cannot start %s", worker->name) : 0;
    announce(false);
    return err ?: pid;
}

/* An inherited pipe that stayed open in a worker would keep its reader waiting. */
static bool arrange_descriptors(int socket, const fd_list *given)
{
    int nothing = open("/dev/null", O_RDWR);
    fd_list wanted = {0};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        *array_push(&wanted) = nothing;
    *array_push(&wanted) = socket;
    array_each(fd, given)
        *array_push(&wanted) = *fd < 0 ? nothing : *fd;

    /* First out of the way, since one may have the number that another is to get. */
    array_each(fd, &wanted)
        *fd = fcntl(*fd, F_DUPFD, (int)wanted.count);
    for (size_t i = 0; i < wanted.count; i++) {
        if (dup2(wanted.items[i], (int)i) < 0)
            return false;
    }
    closefrom((int)wanted.count);
    return true;
}

static _Noreturn void execute(const struct worker *worker, const fd_list *given)
{
    ARRAY(char *) environment = {0};
    for (char **variable = environ; variable && *variable; variable++) {
        for (size_t i = 0; i < ARRAY_SIZE(inherited_variables); i++) {
            if (text_starts_with(*variable, inherited_variables[i]))
                *array_push(&environment) = *variable;
        }
    }
    *array_push(&environment) = NULL;
    /* In a session of its own, it gets no signal that was meant for the command's group. */
    if ((worker->stays_in_group || setsid() > 0) && arrange_descriptors(worker->socket, given))
        execve("/proc/self/exe", (char *[]){(char *)worker->name, NULL}, environment.items);
    _exit(EXIT_TROUBLE);
}

int worker_execute(struct worker *worker, const fd_list *given)
{
    pid_t pid = worker_fork(worker);
    if (!pid)
        execute(worker, given);
    return MIN(pid, 0);
}

void worker_hand_over(struct worker *worker, pid_t successor)
{
    TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
    worker->pid = successor;
    announce(false);
}

bool worker_is_running_as(const char *name)
{
    return text_equal(program_invocation_name, name);
}

void worker_begin(enum confinement confinement, const char *name)
{
    int err = confine_process(confinement, name);
    if (ipc_send(WORKER_SOCKET, &(struct ipc_message){.result = err}) || err)
        _exit(EXIT_TROUBLE);
}

int worker_await_begin(const struct worker *worker)
{
    _cleanup_(ipc_message_free) struct ipc_message message = {0};
    int err = ipc_receive(worker->socket, &message) ?: message.result;
    return err ? log_errno(err, "cannot start %s without privilege and under a seccomp filter",
                           worker->name)
               : 0;
}

void worker_pause(const struct worker *worker)
{
    if (worker->pid && !worker->reaped && !kill(worker->pid, SIGSTOP))
        waitid(P_PID, worker->pid, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT);
}

void worker_signal(const struct worker *worker, int number)
{
    if (worker->pid && !worker->reaped)
        kill(worker->pid, number);
}

void worker_stop(struct worker *worker)
{
    if (!worker->pid)
        return;
    worker_signal(worker, SIGKILL);
    /* Without CAP_KILL the signal is refused. The worker then ends because its socket closes. */
    close_fd(&worker->socket);
    if (!worker->reaped)
        TEMP_FAILURE_RETRY(waitpid(worker->pid, &worker->status, 0));
    worker->pid = 0;
    for (size_t i = 0; i < running.count; i++) {
        if (running.items[i] == worker)
            array_remove(&running, i);
    }
    announce(false);
}

char *worker_describe_end(const struct worker *worker)
{
    if (WIFSIGNALED(worker->status))
        return xformat("%s was killed by signal %d", worker->name, WTERMSIG(worker->status));
    return xformat("%s exited with status %d", worker->name, WEXITSTATUS(worker->status));
}

bool worker_may_restart(const struct worker *worker)
{
    return clock_read(CLOCK_MONOTONIC) - worker->started >= RESTART_INTERVAL;
}

static struct worker *find_worker(pid_t pid)
{
    array_each(worker, &running) {
        if ((*worker)->pid == pid && !(*worker)->reaped)
            return *worker;
    }
    return NULL;
}

bool workers_claim(pid_t pid, int status)
{
    struct worker *worker = find_worker(pid);
    if (worker && (WIFEXITED(status) || WIFSIGNALED(status))) {
        worker->status = status;
        worker->reaped = true;
    }
    return worker;
}

bool workers_include(pid_t pid)
{
    return find_worker(pid);
}
