#include "broker/proxy/process.h"

#include <sys/socket.h>

#include "base/log.h"
#include "broker/net/dial.h"
#include "broker/proxy/messages.h"
#include "privsep/ipc.h"

static int send_settings(const struct proxy_process *proxy, const struct proxy_settings *settings)
{
    _cleanup_(ipc_message_free) struct ipc_message rules = {PROXY_RULES,
                                                            .numbers = {settings->learns}};
    array_each(text, settings->rule_files)
        ipc_add_string(&rules, *text);
    _cleanup_(ipc_message_free) struct ipc_message dialer = {.type = PROXY_DIALER};
    int err =
        dialer_gather_settings(settings->environment, settings->uid, settings->gid, &dialer.data);
    if (err)
        return err;

    err = ipc_send(proxy->worker.socket, &rules) ?: ipc_send(proxy->worker.socket, &dialer);
    return err ? log_errno(err, "cannot start %s", PROXY_NAME) : 0;
}

int proxy_process_start(struct proxy_process *proxy, const struct proxy_settings *settings)
{
    *proxy = (struct proxy_process){WORKER_NAMED(PROXY_NAME), -1};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return log_errno(errno, "cannot start %s", PROXY_NAME);
    proxy->link = ends[0];
    _cleanup_close_ int theirs = ends[1];
    int err = worker_execute(&proxy->worker, &(fd_list){.items = &theirs, .count = 1});
    return err ?: send_settings(proxy, settings);
}

/* Passes on the log lines that come first. An error in the answer has been logged that way. */
static int await_answer(const struct proxy_process *proxy, struct ipc_message *answer)
{
    for (;;) {
        int err = ipc_receive(proxy->worker.socket, answer);
        if (err)
            return log_error(err, "%s ended before the command started", PROXY_NAME);
        if (answer->type != PROXY_LOG)
            return MIN(answer->result, 0);
        log_pass_on(MIN(answer->numbers[0], LOG_LEVEL_ERROR), buffer_text(&answer->data));
        ipc_message_free(answer);
    }
}

int proxy_process_await_certificate(struct proxy_process *proxy, struct buffer *certificate)
{
    _cleanup_(ipc_message_free) struct ipc_message answer = {0};
    int err = worker_await_begin(&proxy->worker) ?: await_answer(proxy, &answer);
    if (!err)
        buffer_add_text(certificate, buffer_text(&answer.data));
    return err;
}

int proxy_process_serve(struct proxy_process *proxy, const fd_list *sockets)
{
    /* A send fails only if the proxy has ended, and its last lines say why. */
    array_each(socket, sockets)
        ipc_send(proxy->worker.socket, &(struct ipc_message){PROXY_SOCKET, .fd = *socket});
    ipc_send(proxy->worker.socket, &(struct ipc_message){.type = PROXY_SERVE});
    _cleanup_(ipc_message_free) struct ipc_message answer = {0};
    return await_answer(proxy, &answer);
}

void proxy_process_finish(const struct proxy_process *proxy)
{
    if (proxy->worker.pid)
        shutdown(proxy->worker.socket, SHUT_WR);
}

void proxy_process_stop(struct proxy_process *proxy)
{
    worker_stop(&proxy->worker);
    close_fd(&proxy->link);
}
