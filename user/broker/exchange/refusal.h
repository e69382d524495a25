/* Words a refusal in the form that the destination's own clients show to their user. */
#pragma once

#include "broker/exchange/exchange.h"

/*
 * Fills an empty message with a whole response. The request may be empty or partial. For gRPC the
 * status is 200, and the headers have grpc-status.
 */
void refusal_write_response(const struct exchange *exchange, const struct refusal *refusal,
                            struct http_message *response);
