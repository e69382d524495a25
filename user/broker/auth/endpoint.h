/* Tells from a request whether it logs in, and whether its response may hold a new token. */
#pragma once

#include "broker/exchange/exchange.h"

enum token_chance {
    TOKEN_UNLIKELY,
    TOKEN_POSSIBLE,
    TOKEN_EXPECTED, /* a response that cannot be searched for tokens must not reach the sandbox */
};

/* Whether the path's last segment is named as those are that issue, check or revoke tokens. */
bool endpoint_is_for_logins(const struct http_message *request);
bool endpoint_is_metadata(const struct exchange *exchange);
/* Call it once the exchange's logins are known. */
enum token_chance endpoint_token_chance(const struct exchange *exchange);
