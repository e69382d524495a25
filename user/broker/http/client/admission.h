/*
 * Refuses a request that the broker and its destination could read differently. The filters judge
 * a request by its host and its path, so each must have one meaning.
 */
#pragma once

#include "broker/exchange/exchange.h"

/*
 * If the target is an absolute URL, leaves only its path and query there, and makes its host the
 * request's authority. *tls is then set by its scheme. Returns whether it was one.
 */
bool admission_split_url(struct http_message *request, bool *tls, const struct refusal **fault);
/* The host of an authority, to free(); or NULL if it is not valid. Without a port, *port is 0. */
char *admission_split_authority(const char *authority, uint16_t *port);
/* Returns NULL, or why the target of a request is refused. */
const struct refusal *admission_check_target(const char *method, const char *target);
/* The same for all of the exchange's request. It may give the route's host another spelling. */
const struct refusal *admission_check(struct exchange *exchange);
