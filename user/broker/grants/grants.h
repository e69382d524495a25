/* Holds each request to the grants of its host, and to their limits. */
#pragma once

#include "broker/exchange/exchange.h"

struct learner;

/* It comes after identify_filter. With --learn it sends a RECORD_USE for each new kind of request.
 */
extern const struct filter_type grants_filter;

struct quotas *quotas_new(struct broker_session *session);
void quotas_free(struct quotas **quotas);

/* In the analyser: hands each RECORD_USE to the learner. */
void grants_learn_from(struct broker_link *link, struct learner *learner);
