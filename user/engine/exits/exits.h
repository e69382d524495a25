/* Judges what leaves a sandbox: by value where a secret was seen, and by flow where it was not. */
#pragma once

#include "engine/incidents/incident.h"

/* Takes a FACT_CONNECT, FACT_SEND, FACT_SENT or FACT_BLOCK. */
void exits_handle(struct detector *detector, struct incidents *incidents,
                  const struct fact_context *context, const struct fact *fact);
/* As engine_list_leaks(). Returns how many there are, or without a handler, 1 if there is any. */
size_t exits_list_leaks(const struct detector *detector, const struct fact_context *context,
                        const struct fact *fact, credential_handler *handler,
                        void *handler_context);
