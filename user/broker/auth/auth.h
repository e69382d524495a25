/* Puts real credentials into requests, and keeps them out of responses. */
#pragma once

#include "broker/exchange/exchange.h"

/* Finds the decoys that stand where they authenticate, and lists them in the exchange's logins. */
extern const struct filter_type identify_filter;
/* Swaps those decoys for real values, or signs the request again. Only later filters see them. */
extern const struct filter_type attach_filter;
/* Gives a decoy to each token that a server issues. It comes after scrub_filter in the chain. */
extern const struct filter_type issue_filter;
/* Replaces each real value in a response with its decoy. */
extern const struct filter_type scrub_filter;

struct auth_state *auth_state_new(struct broker_session *session);
/* Gives back the memory that only an exchange in progress needs. */
void auth_state_rest(struct auth_state *auth);
void auth_state_free(struct auth_state **auth);
