/* Judges what leaves a sandbox: by value where a secret was seen, and by flow where it was not. */
#pragma once

#include "engine/incidents/incident.h"

/* Takes a FACT_CONNECT, FACT_SEND, FACT_SENT or FACT_BLOCK. */
void exits_handle(struct detector *detector, struct incidents *incidents,
                  const struct fact_context *context, const struct fact *fact);
/* Whether a send has a value that would raise an alert of medium severity or more. Read-only. */
bool exits_hold_leak(const struct detector *detector, const struct fact_context *context,
                     const struct fact *fact);
