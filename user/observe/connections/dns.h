/*
 * DNS on the wire, and lookups through libc. A question is an exit, since its name can carry a
 * secret to whoever runs the domain.
 */
#pragma once

#include "observe/connections/pending_send.h"

/* Searches a name that is being looked up, and makes the send a question. */
void dns_add_question(struct pending_send *pending, const char *name, size_t len);
/* Returns false if the write is no DNS query. */
bool dns_on_query(struct pending_send *pending, const struct event *event);
void dns_on_reply(const struct actor *actor, struct connection *connection,
                  const struct event *event);
/* For EVENT_LOOKUP. */
void dns_on_libc_lookup(struct connections *connections, const struct actor *actor,
                        const struct event *event);
