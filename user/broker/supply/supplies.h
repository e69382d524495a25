/* Keeps a session's keyring up to date with the credentials that come from sources. */
#pragma once

#include "broker/exchange/exchange.h"
#include "broker/supply/offers.h"
#include "broker/supply/supply.h"

/* Holds a request until each of its logins has a value. It comes just before attach_filter. */
extern const struct filter_type supply_filter;

/* Has the sources that serve all sandboxes asked. */
void supplies_share(struct supplier *supplier, const struct offers *offers);

/* It borrows the id, and the variables, which are as offers_make_decoys() gives them. */
struct supplies *supplies_new(struct broker_session *session, struct supplier *supplier,
                              const char *sandbox, const struct strings *variables);
void supplies_free(struct supplies **supplies);
/* Call it first, and again when the session's rules change. */
void supplies_follow(struct supplies *supplies, const struct offers *offers);

/* Tells the analyser of a decoy that the session's sandbox holds. */
void supplies_report_decoy(struct broker_link *analyser, const struct brokered *credential);
