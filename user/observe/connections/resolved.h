/*
 * Lookups through nss-resolve, which asks systemd-resolved in JSON over a Unix socket. No DNS
 * leaves such a process, so its questions and answers are read here.
 */
#pragma once

#include "observe/connections/pending_send.h"

bool is_resolved_connection(const struct connection *connection);
/* Returns false if the write is no lookup. */
bool resolved_on_query(struct pending_send *pending, const struct event *event);
void resolved_on_reply(const struct actor *actor, struct connection *connection,
                       const struct event *event);
