/* Knows the APIs of model providers: which requests are prompts, and how errors are spelled. */
#pragma once

#include "broker/exchange/exchange.h"

/* Whether the request's body, or each WebSocket message, is input for a model. Needs only the head.
 */
bool exchange_is_prompt(const struct exchange *exchange);
