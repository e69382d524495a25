/* What the event loops of the proxy and the source process share. */
#pragma once

#include "broker/common/link.h"
#include "privsep/ipc.h"
#include "rules/rules.h"

struct event_base;

/* Serves a link from an event loop. */
struct link_pump {
    struct broker_link *link;
    struct event *readable, *writable;
    bool is_broken; /* the other side is gone */
};

void link_pump_start(struct link_pump *pump, struct event_base *events, struct broker_link *link);
/* Call it after each round of the loop. A pump that was never started does nothing. */
void link_pump_flush(struct link_pump *pump);

/* Loads the built-in rules and the files whose texts are a message's strings. Errors are logged. */
int rules_from_message(struct rules **out, const struct ipc_message *message);
