#include "broker/proxy/process.h"

#include <sys/socket.h>

#include "broker/common/link.h"
#include "broker/net/dial.h"

/* A send fails only if the proxy has ended, and its last lines say why. */
void proxy_process_send(const struct proxy_process *proxy, const struct ipc_message *order)
{
    ipc_send(proxy->worker.socket, order);
}

void proxy_process_send_rules(const struct proxy_process *proxy, const struct rules *rules,
                              bool learns)
{
    _cleanup_(ipc_message_free) struct ipc_message order = {PROXY_RULES, .numbers = {learns}};
    ipc_add_strings(&order, &rules->documents);
    proxy_process_send(proxy, &order);
}

static int execute_proxy(struct proxy_process *proxy, int source_link)
{
    int links[] = {-1, source_link};
    int err = broker_link_pair(&proxy->link, &links[0]);
    if (err)
        return log_errno(err, "cannot start %s", PROXY_NAME);
    err = worker_execute(&proxy->worker, &(fd_list){.items = links, .count = ARRAY_SIZE(links)});
    close_fd(&links[0]);
    return err;
}

int proxy_process_start(struct proxy_process *proxy, const struct proxy_settings *settings)
{
    *proxy = (struct proxy_process){WORKER_NAMED(PROXY_NAME), WORKER_NAMED(SOURCE_NAME), -1};
    const struct source_settings *caller = &settings->caller;
    bool is_service = caller->with_environment;
    _cleanup_(ipc_message_free) struct ipc_message dialer = {.type = PROXY_DIALER};
    _cleanup_close_ int source_link = -1;
    int err = dialer_gather_settings(caller->environment, caller->uid, caller->gid, &dialer.data);
    if (!err && (is_service || settings->rules->sources.count))
        err = source_process_start(&proxy->sources, caller, &dialer.data, &source_link);
    err = err ?: execute_proxy(proxy, source_link);
    if (err)
        return err;

    if (proxy->sources.pid)
        source_process_send_rules(&proxy->sources, &settings->rules->documents);
    proxy_process_send_rules(proxy, settings->rules, settings->learns);
    proxy_process_send(proxy, &dialer);
    if (!is_service)
        proxy_process_send(proxy, &(struct ipc_message){.type = PROXY_CERTIFICATE});
    return 0;
}

/* An error in the answer has been logged by way of those lines. */
int proxy_process_await_answer(const struct proxy_process *proxy, struct ipc_message *answer)
{
    for (;;) {
        int err = ipc_receive(proxy->worker.socket, answer);
        if (err)
            return log_error(err, "%s has ended", PROXY_NAME);
        if (answer->type != PROXY_LOG)
            return MIN(answer->result, 0);
        log_pass_on(MIN(answer->numbers[0], LOG_LEVEL_ERROR), buffer_text(&answer->data));
        ipc_message_free(answer);
    }
}

int proxy_process_await_certificate(struct proxy_process *proxy, struct buffer *certificate)
{
    _cleanup_(ipc_message_free) struct ipc_message answer = {0};
    int err = worker_await_begin(&proxy->worker) ?: proxy_process_await_answer(proxy, &answer);
    if (!err)
        buffer_add_text(certificate, buffer_text(&answer.data));
    return err;
}

static int send_offers(const struct proxy_process *proxy, const char *sandbox)
{
    _cleanup_(buffer_free) struct buffer catalogue = {0};
    int err = source_process_await_catalogue(&proxy->sources, &catalogue);
    _cleanup_(ipc_message_free) struct ipc_message order = {.type = PROXY_OFFERS};
    ipc_add_string(&order, buffer_text(&catalogue));
    ipc_add_string(&order, sandbox);
    if (!err)
        proxy_process_send(proxy, &order);
    return err;
}

int proxy_process_serve(struct proxy_process *proxy, const fd_list *sockets, const char *sandbox,
                        struct strings *variables)
{
    int err = proxy->sources.pid ? send_offers(proxy, sandbox) : 0;
    if (err)
        return err;
    array_each(socket, sockets)
        proxy_process_send(proxy, &(struct ipc_message){PROXY_SOCKET, .fd = *socket});
    proxy_process_send(proxy, &(struct ipc_message){.type = PROXY_SERVE});
    _cleanup_(ipc_message_free) struct ipc_message answer = {0};
    err = proxy_process_await_answer(proxy, &answer);
    ipc_get_strings(&answer, variables);
    return err;
}

void proxy_process_finish(const struct proxy_process *proxy)
{
    if (proxy->worker.pid)
        shutdown(proxy->worker.socket, SHUT_WR);
}

void proxy_process_stop(struct proxy_process *proxy)
{
    worker_stop(&proxy->worker);
    worker_stop(&proxy->sources);
    close_fd(&proxy->link);
}
