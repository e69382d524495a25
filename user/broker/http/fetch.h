/* Makes a request of the broker's own, such as one for a token, and gathers its response. */
#pragma once

#include "broker/exchange/exchange.h"

/* The chain of a session that serves only such requests. */
extern const struct filter_type *const fetch_filters[];

/* Exactly one of the two is NULL. The response is whole. problem is a sentence. */
typedef void fetch_handler(const struct http_message *response, const char *problem, void *context);

/* Starts a POST to an http:// or https:// URL. Set its headers and body next. */
struct http_message fetch_request_new(const char *url);
/* Takes the request over. The handler is called exactly once. */
void fetch_start(struct broker_session *session, const char *url, struct http_message *request,
                 fetch_handler *handler, void *context);
