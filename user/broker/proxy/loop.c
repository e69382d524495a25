#include "broker/proxy/loop.h"

#include <event2/event.h>
#include <poll.h>

#include "broker/exchange/exchange.h"

/* A command can send its last bytes and exit. They get this long to be judged and delivered. */
#define LAST_EXCHANGES_S 2
/* How many rounds a connection that waits to be accepted may need to become an exchange. */
#define SETTLING_ROUNDS 4

struct proxy_loop {
    struct broker_session *session;
    struct event *link_has_room;
    struct event *deadline;
    bool finishing;
    bool over;
};

static void on_credential(struct slice record, void *context)
{
    struct broker_session *session = context;
    struct brokered *credential = brokered_parse(record);
    if (credential)
        keyring_add(&session->keyring, credential);
}

static void on_ready(_unused_ struct slice record, void *is_ready)
{
    *(bool *)is_ready = true;
}

int proxy_loop_await_keyring(struct broker_session *session)
{
    bool is_ready = false;
    broker_link_handle(session->link, RECORD_CREDENTIAL, on_credential, session);
    broker_link_handle(session->link, RECORD_READY, on_ready, &is_ready);
    int err = 0;
    while (!err && !is_ready) {
        poll(&(struct pollfd){broker_link_socket(session->link), POLLIN, 0}, 1, -1);
        err = broker_link_receive(session->link);
    }
    broker_link_handle(session->link, RECORD_READY, NULL, NULL);
    return err;
}

static void on_records(_unused_ int socket, _unused_ short what, void *context)
{
    struct proxy_loop *loop = context;
    loop->over |= broker_link_receive(loop->session->link) != 0;
}

/* The flush that follows each round does the work. */
static void on_room(_unused_ int socket, _unused_ short what, _unused_ void *context)
{
}

static void on_finish(_unused_ int socket, _unused_ short what, void *context)
{
    struct proxy_loop *loop = context;
    loop->finishing = true;
    evtimer_add(loop->deadline, &(struct timeval){.tv_sec = LAST_EXCHANGES_S});
}

static void on_deadline(_unused_ int socket, _unused_ short what, void *context)
{
    struct proxy_loop *loop = context;
    loop->over = true;
}

static void run_round(struct proxy_loop *loop, int flags)
{
    event_base_loop(loop->session->events, EVLOOP_ONCE | flags);
    exchanges_sweep(loop->session);
    if (broker_link_flush(loop->session->link))
        event_add(loop->link_has_room, NULL);
}

static void finish_exchanges(struct proxy_loop *loop)
{
    for (int quiet = 0; !loop->over && quiet < SETTLING_ROUNDS;) {
        run_round(loop, loop->session->open ? 0 : EVLOOP_NONBLOCK);
        quiet = loop->session->open ? 0 : quiet + 1;
    }
}

static void say_goodbye(struct broker_link *link)
{
    broker_link_send(link, RECORD_END, (struct slice){0}, (struct slice){0});
    struct pollfd room = {broker_link_socket(link), POLLOUT, 0};
    while (broker_link_flush(link) && poll(&room, 1, LAST_EXCHANGES_S * 1000) > 0)
        continue;
}

static void free_event(struct event **event)
{
    event_free(*event);
}

void proxy_loop_run(struct broker_session *session, int supervisor)
{
    struct event_base *events = session->events;
    int link = broker_link_socket(session->link);
    struct proxy_loop loop = {.session = session};
    _cleanup_(free_event) struct event *records =
        require_memory(event_new(events, link, EV_READ | EV_PERSIST, on_records, &loop));
    _cleanup_(free_event) struct event *finish =
        require_memory(event_new(events, supervisor, EV_READ, on_finish, &loop));
    loop.link_has_room = require_memory(event_new(events, link, EV_WRITE, on_room, NULL));
    loop.deadline = require_memory(evtimer_new(events, on_deadline, &loop));
    event_add(records, NULL);
    event_add(finish, NULL);

    while (!loop.over && !loop.finishing)
        run_round(&loop, 0);
    finish_exchanges(&loop);
    say_goodbye(session->link);
    event_free(loop.link_has_room);
    event_free(loop.deadline);
}
