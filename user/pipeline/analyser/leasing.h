/*
 * The analyser's part in `credtrace broker`. It follows which leases are in use, and carries
 * requests from the control socket to the proxy, which holds the leases.
 */
#pragma once

#include "base/json.h"
#include "broker/common/link.h"
#include "output/metrics.h"

struct leasing;
struct watch;

/* Begins to handle the link's records about leases. Call it once the watch has its observer. */
struct leasing *leasing_new(struct watch *watch, struct broker_link *link);
void leasing_free(struct leasing **leasing);

/* Takes the connection over, and answers on it once the proxy has. */
void leasing_forward(struct leasing *leasing, int connection, const cJSON *request);
const struct broker_health *leasing_health(const struct leasing *leasing);
