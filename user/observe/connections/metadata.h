/*
 * Reads the replies of cloud metadata services. Each is a credential read, and may hold new
 * secrets.
 */
#pragma once

#include "observe/connections/connection.h"

void metadata_on_reply(const struct actor *actor, struct connection *connection,
                       const struct event *event);
