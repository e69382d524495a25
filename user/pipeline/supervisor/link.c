#include "pipeline/supervisor/link.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "privsep/service.h"

#define UNSENT_LINES_MAX 1024

void analyser_link_init(struct analyser_link *link)
{
    *link = (struct analyser_link){WORKER_NAMED(ANALYSER_NAME), .services = -1, .stopper = -1,
                                   .progress = ipc_share(sizeof(*link->progress))};
}

static void end_process(struct analyser_link *link)
{
    worker_stop(&link->worker);
    close_fd(&link->services);
}

void analyser_link_close(struct analyser_link *link)
{
    end_process(link);
    array_each(order, &link->unsent) {
        if (order->type == ORDER_LOG)
            fputs(buffer_text(&order->data), stderr);
        ipc_message_free(order);
    }
    array_free(&link->unsent);
    close_fd(&link->stopper);
    ipc_unshare(take_ptr(link->progress), sizeof(*link->progress));
}

/* Log lines and gaps are for whichever analyser comes. Other orders were meant for a dead one. */
static void keep_only_reports(struct analyser_link *link)
{
    for (size_t i = link->unsent.count; i--;) {
        struct ipc_message *order = &link->unsent.items[i];
        if (order->type == ORDER_LOG || order->type == ORDER_GAP)
            continue;
        ipc_message_free(order);
        array_remove(&link->unsent, i);
    }
}

int analyser_link_start(struct analyser_link *link, struct watch_setup *setup, bool resumes)
{
    _cleanup_close_ int ours = -1, theirs = -1;
    int err = ipc_pair(&ours, &theirs);
    if (err)
        return log_errno(err, "cannot start %s", ANALYSER_NAME);
    /* Free pages that both processes kept would each be copied when first used. */
    malloc_trim(0);
    pid_t pid = worker_fork(&link->worker);
    if (pid < 0)
        return pid;
    if (!pid)
        analyser_main(
            &(struct analyser_start){setup, link->progress, link->worker.socket, theirs, resumes});

    link->services = take_fd(ours);
    fcntl(link->services, F_SETFL, O_NONBLOCK);
    fcntl(link->worker.socket, F_SETFL, O_NONBLOCK);
    memset(link->answered, 0, sizeof(link->answered));
    keep_only_reports(link);
    return 0;
}

/* An analyser that fails to set up reads no order, and those that it was sent would be lost. */
static bool takes_orders(const struct analyser_link *link)
{
    return link->worker.pid && link->answered[ORDER_SET_UP] && !link->results[ORDER_SET_UP];
}

static void send_unsent(struct analyser_link *link)
{
    while (takes_orders(link) && link->unsent.count &&
           !ipc_send(link->worker.socket, &link->unsent.items[0])) {
        ipc_message_free(&link->unsent.items[0]);
        array_remove(&link->unsent, 0);
    }
}

void analyser_link_send(struct analyser_link *link, struct ipc_message order)
{
    if (order.type == ORDER_LOG && link->unsent.count >= UNSENT_LINES_MAX) {
        fputs(buffer_text(&order.data), stderr);
        ipc_message_free(&order);
        return;
    }
    link->answered[order.type] = false;
    *array_push(&link->unsent) = order;
    send_unsent(link);
}

void analyser_link_plan_wait(const struct analyser_link *link,
                             struct pollfd waits[ANALYSER_LINK_FDS])
{
    short orders = POLLIN | (link->unsent.count && takes_orders(link) ? POLLOUT : 0);
    waits[0] = (struct pollfd){.fd = link->worker.socket, .events = orders};
    waits[1] = (struct pollfd){.fd = link->services, .events = POLLIN};
}

static int take_answer(struct analyser_link *link)
{
    _cleanup_(ipc_message_free) struct ipc_message answer = {0};
    int err = ipc_receive(link->worker.socket, &answer);
    if (err || answer.type >= ORDERS)
        return err ?: -EPROTO;
    link->answered[answer.type] = true;
    link->results[answer.type] = MIN(answer.result, 0);
    if (answer.type == ORDER_AWAIT_STOP && answer.fd > 0 && link->stopper < 0)
        link->stopper = take_fd(answer.fd);
    return 0;
}

bool analyser_link_work(struct analyser_link *link, const struct pollfd ready[ANALYSER_LINK_FDS])
{
    /* The analyser's last answer is still to be read when its other socket has closed. */
    int err = ready[0].revents & ~POLLOUT ? take_answer(link) : 0;
    int refused = ready[1].revents ? service_handle(link->services) : 0;
    link->services_run += ready[1].revents != 0;
    if (refused == -EPIPE)
        close_fd(&link->services);
    if (err || (refused && refused != -EPIPE)) {
        end_process(link);
        return false;
    }
    send_unsent(link);
    return true;
}
