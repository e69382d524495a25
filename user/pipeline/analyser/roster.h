/* The live sandboxes of a watch, with the cgroup of each, for `revoke` to ask. */
#pragma once

#include "base/json.h"
#include "engine/engine.h"

struct roster;

struct roster *roster_new(void);
void roster_free(struct roster **roster);
void roster_add(struct roster *roster, const struct fact *fact);

/*
 * JSON null for an unknown id, or else
 *   {"id", "type", "cgroup", "credentials": [{"kind", "title", "origin", "fingerprint", "key_id",
 *    "rotate"}], "unlisted": how many credentials did not fit}
 * "cgroup" is a directory, and is missing if the sandbox has none to itself. The cgroup argument,
 * unless NULL, stands in for what the facts said; "" is none.
 */
cJSON *roster_describe(const struct roster *roster, const char *id, const char *cgroup,
                       const struct engine *engine);
