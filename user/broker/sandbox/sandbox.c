#include "broker/sandbox/sandbox.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "broker/sandbox/protocol.h"
#include "privsep/ipc.h"

/* Init answers at once, unless it is looking up a path on a filesystem that has stalled. */
#define PROMPT_MS 500
#define PATIENCE_MS 30000
#define FOREVER (-1)

/*
 * Handles init's messages up to the next answer. Returns -EPIPE if init has ended, or -ETIMEDOUT.
 * Descriptors that come are appended to fds.
 */
static int receive(struct broker_sandbox *sandbox, int patience, fd_list *fds,
                   struct ipc_message *answer)
{
    struct pollfd init = {sandbox->init.socket, POLLIN, 0};
    while (TEMP_FAILURE_RETRY(poll(&init, 1, patience)) > 0) {
        _cleanup_(ipc_message_free) struct ipc_message message = {0};
        int err = ipc_receive(init.fd, &message);
        if (err)
            return err;
        if (message.type == INIT_ANSWER) {
            *answer = (struct ipc_message){.result = message.result, .numbers = {*message.numbers}};
            return 0;
        }
        if (message.type == INIT_LOG)
            log_pass_on(MIN(*message.numbers, LOG_LEVEL_ERROR), buffer_text(&message.data));
        else if (fds && message.fd > 0)
            *array_push(fds) = take_fd(message.fd);
    }
    return -ETIMEDOUT;
}

/* For a step of the start. Init itself logs why one fails. */
static int command(struct broker_sandbox *sandbox, const struct ipc_message *order, fd_list *fds,
                   struct ipc_message *answer)
{
    /* If init has ended, its last words are still to be read. */
    ipc_send(sandbox->init.socket, order);
    int err = receive(sandbox, FOREVER, fds, answer);
    return err ? log_error(err, SANDBOX_INIT_NAME " ended before the sandbox was ready")
               : answer->result;
}

/* For a question while the command runs. Without an answer, the sandbox is ended. */
static bool ask(struct broker_sandbox *sandbox, const struct ipc_message *question)
{
    struct ipc_message answer = {0};
    ipc_send(sandbox->init.socket, question);
    if (receive(sandbox, PROMPT_MS, NULL, &answer) != -ETIMEDOUT)
        return answer.result > 0;
    /* Init may have been stopped with the job. SIGCONT comes late, since it clears a SIGTSTP. */
    worker_signal(&sandbox->init, SIGCONT);
    if (receive(sandbox, PATIENCE_MS, NULL, &answer) == -ETIMEDOUT) {
        log_warning(SANDBOX_INIT_NAME " does not answer, so the sandbox is ended");
        worker_signal(&sandbox->init, SIGKILL);
    }
    return answer.result > 0;
}

int broker_sandbox_new(struct broker_sandbox **out, const struct strings *loopback)
{
    struct broker_sandbox *sandbox = *out = xalloc(sizeof(*sandbox));
    sandbox->init = WORKER_NAMED(SANDBOX_INIT_NAME);
    sandbox->init.stays_in_group = true;
    int err = worker_execute(&sandbox->init, &(fd_list){0});
    if (err)
        return err;

    _cleanup_(ipc_message_free) struct ipc_message order = {.type = INIT_START};
    array_each(endpoint, loopback)
        ipc_add_string(&order, *endpoint);
    struct ipc_message answer = {0};
    err = command(sandbox, &order, NULL, &answer);
    if (*answer.numbers)
        worker_hand_over(&sandbox->init, *answer.numbers);
    return err;
}

int broker_sandbox_await_network(struct broker_sandbox *sandbox, fd_list *sockets)
{
    return command(sandbox, &(struct ipc_message){.type = INIT_NETWORK}, sockets,
                   &(struct ipc_message){0});
}

static int send_paths(int socket, enum path_list list, const struct strings *paths)
{
    _cleanup_(ipc_message_free) struct ipc_message message = {INIT_PATHS, .numbers = {list}};
    array_each(path, paths)
        ipc_add_string(&message, *path);
    return ipc_send(socket, &message);
}

static int send_file(int socket, const struct shown_file *file, bool is_decoy)
{
    _cleanup_(ipc_message_free) struct ipc_message message = {INIT_FILE, .numbers = {is_decoy}};
    ipc_add_string(&message, file->path);
    buffer_add(&message.data, buffer_text(&file->text), file->text.len);
    return ipc_send(socket, &message);
}

static int send_layout(int socket, const struct sandbox_layout *layout)
{
    const struct strings runtime = {(char **)&layout->runtime, .count = layout->runtime ? 1 : 0};
    const struct strings *lists[PATH_LISTS] = {
        [PATHS_NEEDED] = &layout->needed,    [PATHS_PASSED] = &layout->passed,
        [PATHS_SUSPECT] = &layout->suspects, [PATHS_TERMINAL] = &layout->terminals,
        [PATHS_EDITS] = &layout->edits,      [PATHS_RUNTIME] = &runtime,
    };
    int err = 0;
    for (enum path_list list = 0; !err && list < PATH_LISTS; list++)
        err = send_paths(socket, list, lists[list]);
    for (size_t i = 0; !err && i < layout->view->files.count; i++)
        err = send_file(socket, &layout->view->files.items[i], i < layout->decoy_files);
    return err;
}

int broker_sandbox_build(struct broker_sandbox *sandbox, const struct sandbox_layout *layout)
{
    /* The first is always the list of decoys. */
    sandbox->has_decoy_files = layout->decoy_files > 1;
    int err = send_layout(sandbox->init.socket, layout);
    if (err)
        return log_errno(err, "cannot give " SANDBOX_INIT_NAME " the sandbox's files");
    struct ipc_message order = {
        .type = INIT_BUILD,
        .numbers = {layout->uid, layout->gid},
        .data = ipc_bytes(layout->groups, layout->group_count * sizeof(gid_t)),
    };
    return command(sandbox, &order, &sandbox->namespaces, &(struct ipc_message){0});
}

void broker_sandbox_tend(struct broker_sandbox *sandbox)
{
    receive(sandbox, 0, NULL, &(struct ipc_message){0});
}

/*
 * The kernel names such a sender by its pid in the sandbox, which may be another process's out
 * here. But init is in the same process group, and gets the signal before the supervisor does.
 */
bool broker_sandbox_sent(struct broker_sandbox *sandbox, const struct signalfd_siginfo *signal)
{
    struct ipc_message question = {INIT_WITNESS, .numbers = {signal->ssi_signo, signal->ssi_pid}};
    return ask(sandbox, &question) && signal->ssi_pid;
}

bool broker_sandbox_is_populated(struct broker_sandbox *sandbox)
{
    if (!sandbox->released)
        sandbox->populated = ask(sandbox, &(struct ipc_message){.type = INIT_RELEASE});
    sandbox->released = true;
    return sandbox->populated && !sandbox->init.reaped;
}

void broker_sandbox_free(struct broker_sandbox **sandbox)
{
    struct broker_sandbox *taken = take_ptr(*sandbox);
    if (!taken)
        return;
    if (taken->init.pid) {
        /* Init takes this as it would the supervisor's death, and saves the edits. */
        shutdown(taken->init.socket, SHUT_WR);
        worker_signal(&taken->init, SIGCONT);
        receive(taken, PATIENCE_MS, NULL, &(struct ipc_message){0});
    }
    worker_stop(&taken->init);
    array_each(fd, &taken->namespaces)
        close_fd(fd);
    array_free(&taken->namespaces);
    free(taken);
}
