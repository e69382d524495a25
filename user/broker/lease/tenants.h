/*
 * A tenant is a lease that is in use at this broker. It has a session here, and a sandbox in the
 * analyser. Any other lease costs only its place in the store.
 */
#pragma once

#include "broker/lease/store.h"
#include "broker/supply/offers.h"
#include "output/output.h"

struct supplier;
struct tenants;

/* Becomes the root session's checker of leases. It borrows all four. */
struct tenants *tenants_new(struct broker_session *root, struct lease_store *store,
                            struct supplier *supplier, const struct offers *offers);
/* Call it when the root's rules and the offers have changed. */
void tenants_follow_rules(struct tenants *tenants);
/* Call it four times a second. Ends what has expired, and frees what is idle. */
void tenants_tick(struct tenants *tenants);

/* Ends a lease's exchanges and connections here. Returns how many exchanges there were. */
size_t tenants_cut_off(struct tenants *tenants, const char *id);
void tenants_refuse_all(struct tenants *tenants, const struct refusal *refusal);
/* Whether an exchange is in progress: any, or one that began under these rules if they are given.
 */
bool tenants_have_exchange(const struct tenants *tenants, const struct rules *rules);
void tenants_count(const struct tenants *tenants, struct broker_health *health);
