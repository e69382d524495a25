#include "broker/proxy/messages.h"

#include "base/log.h"

static void send_log_line(enum log_level level, const char *line, _unused_ void *context)
{
    ipc_send(WORKER_SOCKET,
             &(struct ipc_message){PROXY_LOG, .numbers = {level}, .data = ipc_text(line)});
}

int proxy_orders_receive(struct proxy_orders *orders)
{
    for (;;) {
        _cleanup_(ipc_message_free) struct ipc_message order = {0};
        int err = ipc_receive(WORKER_SOCKET, &order);
        if (err)
            return err;
        orders->last = order.type;
        if (order.type >= PROXY_CERTIFICATE)
            break;
        if (order.type >= PROXY_JOURNAL) {
            *array_push(order.type == PROXY_JOURNAL ? &orders->journals : &orders->sockets) =
                take_fd(order.fd);
        } else {
            orders->by_type[order.type] = order;
            order = (struct ipc_message){0};
        }
    }
    log_set_sink(send_log_line, NULL);
    return 0;
}

/* Afterwards the supervisor reads no more lines, and standard error leads nowhere. */
int proxy_orders_answer(const struct proxy_orders *orders, int result, struct buffer data)
{
    log_set_sink(NULL, NULL);
    return ipc_send(WORKER_SOCKET, &(struct ipc_message){orders->last, result, .data = data})
               ?: result;
}

void proxy_orders_free(struct proxy_orders *orders)
{
    for (size_t i = 0; i < ARRAY_SIZE(orders->by_type); i++)
        ipc_message_free(&orders->by_type[i]);
    array_free(&orders->journals);
    array_free(&orders->sockets);
}
