#include "broker/source/process.h"

#include "broker/common/link.h"

static int send_settings(const struct worker *worker, const struct source_settings *settings,
                         const struct buffer *dialer)
{
    const struct ipc_message identity = {
        SOURCE_IDENTITY, .numbers = {settings->uid, settings->gid, settings->changes_user},
        .data = ipc_bytes(settings->groups, settings->group_count * sizeof(gid_t))};
    _cleanup_(ipc_message_free) struct ipc_message environment = {
        SOURCE_ENVIRONMENT, .numbers = {settings->with_environment}};
    ipc_add_strings(&environment, settings->environment);
    return ipc_send(worker->socket, &identity)
               ?: ipc_send(worker->socket, &environment)
               ?: ipc_send(worker->socket, &(struct ipc_message){SOURCE_DIALER, .data = *dialer});
}

int source_process_start(struct worker *worker, const struct source_settings *settings,
                         const struct buffer *dialer, int *link)
{
    *worker = WORKER_NAMED(SOURCE_NAME);
    _cleanup_close_ int theirs = -1;
    int err = broker_link_pair(link, &theirs);
    err = err ?: worker_execute(worker, &(fd_list){.items = &theirs, .count = 1});
    err = err ?: send_settings(worker, settings, dialer);
    return err ? log_errno(err, "cannot start %s", SOURCE_NAME) : 0;
}

/* A send fails only if the process has ended, which the wait for its answer then says. */
void source_process_send_rules(const struct worker *worker, const struct strings *files)
{
    _cleanup_(ipc_message_free) struct ipc_message order = {.type = SOURCE_RULES};
    ipc_add_strings(&order, files);
    ipc_send(worker->socket, &order);
}

int source_process_await_catalogue(const struct worker *worker, struct buffer *catalogue)
{
    _cleanup_(ipc_message_free) struct ipc_message answer = {0};
    int err = ipc_receive(worker->socket, &answer);
    if (err)
        return log_error(err, "%s has ended", SOURCE_NAME);
    if (answer.result)
        return log_error(EINVAL, "%s", buffer_text(&answer.data));
    buffer_add_text(catalogue, buffer_text(&answer.data));
    return 0;
}
