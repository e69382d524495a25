#include "broker/source/command.h"

#include <event2/event.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define COMMAND_SECONDS 30
#define STATUS_NOT_FOUND 127

/* Its end is polled for, since a daemon that it starts may keep its output open. */
static const struct timeval check_every = {.tv_usec = 10000};

static size_t running;

struct command_job {
    char *program;
    pid_t pid;
    int output;
    uint64_t started; /* CLOCK_MONOTONIC */
    uint64_t refresh;
    struct event *timer;
    struct source_value value;
    source_handler *handler;
    void *context;
};

/* Its errors are dropped too, since they may quote a secret. */
static _Noreturn void execute(const struct strings *command, int output)
{
    char **arguments = xalloc((command->count + 1) * sizeof(char *));
    memcpy(arguments, command->items, command->count * sizeof(char *));
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!setpgid(0, 0) && dup2(output, STDOUT_FILENO) >= 0) {
        closefrom(STDERR_FILENO + 1);
        execvp(arguments[0], arguments);
    }
    _exit(STATUS_NOT_FOUND);
}

static void finish(struct command_job *job)
{
    source_value_set_lifetime(&job->value, job->refresh * SECOND);
    /* The output is new as of now, however long the command took. */
    uint64_t taken = clock_read(CLOCK_MONOTONIC) - job->started;
    job->value.terms.renew_after += taken;
    job->value.terms.use_until += taken;
    job->value.terms.fails_for_all = true;
    job->handler(&job->value, job->context);
    running--;
    event_free(job->timer);
    close_fd(&job->output);
    source_value_free(&job->value);
    free(job->program);
    free(job);
}

static void judge_end(struct command_job *job, int status)
{
    struct source_value *value = &job->value;
    if (WIFSIGNALED(status))
        source_value_fail(value, "%s was killed by signal %d.", job->program, WTERMSIG(status));
    else if (WEXITSTATUS(status) == STATUS_NOT_FOUND)
        source_value_fail(value, "%s was not found, or cannot be run.", job->program);
    else if (WEXITSTATUS(status))
        source_value_fail(value, "%s exited with status %d.", job->program, WEXITSTATUS(status));
    secret_text_trim(&value->secret);
    source_value_check(value, job->program);
}

static void check(_unused_ int fd, _unused_ short what, void *context)
{
    struct command_job *job = context;
    int status;
    bool has_ended = waitpid(job->pid, &status, WNOHANG) == job->pid;
    if (buffer_read_fd(&job->value.secret, job->output, SOURCE_VALUE_MAX) == -EFBIG)
        source_value_fail(&job->value, "%s printed over %zu KiB.", job->program,
                          SOURCE_VALUE_MAX >> 10);
    if (!has_ended && clock_read(CLOCK_MONOTONIC) > job->started + COMMAND_SECONDS * SECOND)
        source_value_fail(&job->value, "%s took over %d seconds.", job->program, COMMAND_SECONDS);

    if (has_ended) {
        judge_end(job, status);
        finish(job);
    } else if (job->value.problem.len) {
        kill(-job->pid, SIGKILL);
    }
}

void command_fetch(struct event_base *events, const struct credential_source *source,
                   source_handler *handler, void *context)
{
    struct command_job *job = xalloc(sizeof(*job));
    *job = (struct command_job){
        .program = xstrdup(source->command.items[0]),
        .started = clock_read(CLOCK_MONOTONIC),
        .refresh = source->refresh,
        .timer = require_memory(event_new(events, -1, EV_PERSIST, check, job)),
        .handler = handler,
        .context = context,
    };
    running++;
    int ends[2] = {-1, -1};
    job->pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (!job->pid)
        execute(&source->command, ends[1]);
    if (job->pid < 0)
        source_value_fail(&job->value, "%s cannot be started: %s.", job->program, strerror(errno));
    job->output = ends[0];
    close_fd(&ends[1]);
    if (job->pid < 0) {
        finish(job);
        return;
    }
    fcntl(job->output, F_SETFL, O_NONBLOCK);
    event_add(job->timer, &check_every);
}

void commands_reap_strays(void)
{
    while (!running && waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}
