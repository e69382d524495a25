/*
 * Reads JSON Web Tokens (RFC 7519). No signature is verified, so the claims are only what the token
 * says.
 */
#pragma once

#include "base/json.h"
#include "base/slice.h"

struct jwt {
    struct slice claims;
    struct slice signature;
};

/* True if the value is a JWT, or ends with one as some vendors' tokens do. */
bool jwt_split(struct slice value, struct jwt *jwt);
/* Decodes the claims. Returns NULL unless it is JSON. Free it with json_wipe(). */
cJSON *jwt_decode(struct slice part);
/* A time claim in seconds since the epoch, or 0. */
uint64_t jwt_time(const cJSON *claims, const char *name);
