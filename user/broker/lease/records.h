/*
 * The records that only `credtrace broker` has.
 *
 *   RECORD_LEASE_BEGIN  a lease has come into use: its number as a uint64_t, and its id
 *   RECORD_LEASE_END    that number is no longer in use
 *   RECORD_HEALTH       a struct broker_health, twice a second
 *   RECORD_CONTROL      a uint64_t that names a request to the control socket, and its JSON. The
 *                       proxy answers with the same number, and the JSON of the reply
 *
 * Those requests are:
 *
 *   {"ask": "leases"}                                       ->  {"store"}: the same for one store
 *   {"ask": "lease", "sandbox", "from", "for_ms", "grants"} ->  {"variables", "authorities"}
 *   {"ask": "end_lease", "sandbox"}                         ->  {"closed"}, or {} if there is none
 *
 * Any reply may be {"problem"} instead.
 */
#pragma once

#include "base/slice.h"

#define LEASE_ID_MAX 128
#define LEASE_ID_CHARS LETTERS DIGITS "-_."

static inline bool lease_id_is_valid(const char *id)
{
    size_t len = strspn(id, LEASE_ID_CHARS);
    return len && len <= LEASE_ID_MAX && !id[len];
}
