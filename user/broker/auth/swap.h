/* Finds the decoys that stand in a request's places, and swaps them for real values. */
#pragma once

#include "broker/exchange/exchange.h"

/* Whether the request's body is of a sort in which a credential can be swapped. */
bool swap_reads_body(const struct exchange *exchange);
/* Adds to the exchange's logins, and sets its refresh token. */
void swap_find_logins(struct exchange *exchange);
/* Swaps only the decoys of the exchange's logins. */
void swap_logins(struct exchange *exchange);
