/* A lease lets one sandbox use the broker: from some networks, for a time, under some grants. */
#pragma once

#include "base/json.h"
#include "base/json_writer.h"
#include "broker/exchange/exchange.h"

/* An ended lease is kept this long, so that a late use of it is still told from a guess. */
#define LEASE_REMEMBERED_MS (UINT64_C(10) * 60 * 1000)

/* It holds no secret. Times are in milliseconds since the epoch. */
struct lease {
    char *id;
    uint64_t serial; /* random: tells it from an earlier or later lease with the same id */
    char *verifier;  /* a hash of its password */
    struct strings networks;
    uint64_t started, expires;
    uint64_t revoked; /* when, or 0 */
    struct strings grant_names;
    struct strings variables; /* "NAME=decoy" */
};

/* Gives the lease its serial and a new password, and returns that password. */
char *lease_make_password(struct lease *lease);
bool lease_has_password(const struct lease *lease, const char *password);
bool lease_is_for(const struct lease *lease, const struct address *client);
/* When it was revoked, or else when it expires. */
uint64_t lease_end(const struct lease *lease);
/* Why it may no longer be used, or NULL. */
const struct refusal *lease_refusal(const struct lease *lease);

void lease_write(const struct lease *lease, struct json_writer *json, const char *key);
/* Returns NULL if the object is no lease. */
struct lease *lease_read(const cJSON *object);
struct lease *lease_copy(const struct lease *lease);
void lease_free(struct lease **lease);
