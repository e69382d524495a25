/*
 * The sandboxes that exist at present, with the cgroup of each. `credtrace revoke` asks for them.
 */
#pragma once

#include "base/json.h"
#include "engine/engine.h"

struct live_sandboxes;

struct live_sandboxes *live_sandboxes_new(void);
void live_sandboxes_free(struct live_sandboxes **live);
void live_sandboxes_update(struct live_sandboxes *live, const struct fact *fact);

/*
 * JSON null for an unknown id, or else
 *   {"id", "type", "cgroup", "credentials": [{"kind", "title", "origin", "fingerprint", "key_id",
 *    "rotate"}], "unlisted": how many credentials did not fit}
 * "cgroup" is a directory, and is missing if the sandbox has none to itself. The cgroup argument,
 * unless NULL, stands in for what the facts said; "" is none.
 */
cJSON *live_sandboxes_describe(const struct live_sandboxes *live, const char *id,
                               const char *cgroup, const struct engine *engine);
