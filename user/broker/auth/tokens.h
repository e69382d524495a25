/* Finds the tokens in a response that issues some, and puts their decoys in their place. */
#pragma once

#include "broker/exchange/exchange.h"

/*
 * Appends the response's decoded body to out, with a decoy for each token. Returns false, and
 * appends nothing, if the body has none.
 */
bool tokens_replace(struct exchange *exchange, struct slice body, struct buffer *out);
