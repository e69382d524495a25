#include "broker/proxy/loop.h"

#include <event2/event.h>
#include <poll.h>

#include "broker/exchange/exchange.h"
#include "broker/proxy/messages.h"
#include "broker/supply/supply.h"

/* A command can send its last bytes and exit. They get this long to be judged and delivered. */
#define LAST_EXCHANGES_S 2
/* How many rounds a connection that waits to be accepted may need to become an exchange. */
#define SETTLING_ROUNDS 4

void proxy_loop_use_sources(struct proxy_loop *loop)
{
    struct broker_session *session = loop->session;
    link_pump_start(&loop->sources, session->events, broker_link_new(PROXY_SOURCE_LINK));
    loop->supplier = supplier_new(session->events, loop->sources.link, session->link);
}

static void on_order(_unused_ int socket, _unused_ short what, void *context)
{
    struct proxy_loop *loop = context;
    if (loop->take_order && loop->take_order(loop))
        return;
    loop->is_finishing = true;
    event_del(loop->orders);
    evtimer_add(loop->deadline, &(struct timeval){.tv_sec = LAST_EXCHANGES_S});
}

static void on_deadline(_unused_ int socket, _unused_ short what, void *context)
{
    struct proxy_loop *loop = context;
    loop->is_late = true;
}

static void run_round(struct proxy_loop *loop, int flags)
{
    link_pump_flush(&loop->analyser);
    link_pump_flush(&loop->sources);
    event_base_loop(loop->session->events, EVLOOP_ONCE | flags);
    if (loop->sources.is_broken)
        supplier_give_up(loop->supplier);
    exchanges_sweep(loop->session);
}

static void finish_exchanges(struct proxy_loop *loop)
{
    for (int quiet = 0; !loop->is_late && !loop->analyser.is_broken && quiet < SETTLING_ROUNDS;) {
        run_round(loop, loop->has_exchanges(loop) ? 0 : EVLOOP_NONBLOCK);
        quiet = loop->has_exchanges(loop) ? 0 : quiet + 1;
    }
    if (loop->end_exchanges) {
        loop->end_exchanges(loop);
        run_round(loop, EVLOOP_NONBLOCK);
    }
}

static void say_goodbye(struct broker_link *link)
{
    broker_link_send(link, RECORD_END, (struct slice){0}, (struct slice){0});
    struct pollfd room = {broker_link_socket(link), POLLOUT, 0};
    while (broker_link_flush(link) && poll(&room, 1, LAST_EXCHANGES_S * 1000) > 0)
        continue;
}

void proxy_loop_run(struct proxy_loop *loop)
{
    struct event_base *events = loop->session->events;
    link_pump_start(&loop->analyser, events, loop->session->link);
    loop->orders =
        require_memory(event_new(events, WORKER_SOCKET, EV_READ | EV_PERSIST, on_order, loop));
    loop->deadline = require_memory(evtimer_new(events, on_deadline, loop));
    event_add(loop->orders, NULL);

    while (!loop->analyser.is_broken && !loop->is_finishing)
        run_round(loop, 0);
    finish_exchanges(loop);
    say_goodbye(loop->session->link);
}
