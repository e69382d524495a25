#include "broker/common/worker_loop.h"

#include <event2/event.h>

static void on_records(_unused_ int socket, _unused_ short what, void *context)
{
    struct link_pump *pump = context;
    pump->is_broken = broker_link_receive(pump->link);
    if (pump->is_broken)
        event_del(pump->readable);
}

/* The flush that follows each round does the work. */
static void on_room(_unused_ int socket, _unused_ short what, _unused_ void *context)
{
}

void link_pump_start(struct link_pump *pump, struct event_base *events, struct broker_link *link)
{
    int socket = broker_link_socket(link);
    *pump = (struct link_pump){
        .link = link,
        .readable =
            require_memory(event_new(events, socket, EV_READ | EV_PERSIST, on_records, pump)),
        .writable = require_memory(event_new(events, socket, EV_WRITE, on_room, NULL)),
    };
    event_add(pump->readable, NULL);
}

void link_pump_flush(struct link_pump *pump)
{
    if (pump->link && broker_link_flush(pump->link))
        event_add(pump->writable, NULL);
}

int rules_from_message(struct rules **out, const struct ipc_message *message)
{
    _cleanup_(strings_free) struct strings files = {0};
    ipc_get_strings(message, &files);
    _cleanup_(rules_free) struct rules *rules = NULL;
    int err = rules_new(&rules);
    array_each(text, &files)
        err = err ?: rules_add_text(rules, "a rule file", *text, strlen(*text));
    err = err ?: rules_finish(rules);
    if (!err)
        *out = take_ptr(rules);
    return err;
}
