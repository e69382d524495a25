/* The analyser's end of the proxy: it judges what the proxy sends, and issues the decoys of `run`.
 */
#pragma once

#include <poll.h>

#include "observe/common/egress.h"

struct brokering;
struct leasing;
struct watch;

/* Takes the link from the watch's setup. Call it once the watch has its engine. */
struct brokering *brokering_new(struct watch *watch);
void brokering_free(struct brokering **brokering);
const struct egress_control *brokering_egress_control(const struct brokering *brokering);

/* For `credtrace broker`, once the watch has its observer. The brokering owns the result. */
struct leasing *brokering_serve_leases(struct brokering *brokering);

/* For `run`: these two come before and after observer_prepare(). Errors are logged. */
void brokering_expect_secrets(struct brokering *brokering);
int brokering_issue_decoys(struct brokering *brokering);

/* Cuts the sandbox's network. Returns how many open exchanges that broke off, or -errno. */
int brokering_revoke(struct brokering *brokering);

/* The rest do nothing if brokering is NULL. */

/* Sends what waits for the proxy, and says what to wait for. */
struct pollfd brokering_plan_wait(struct brokering *brokering);
/* Reads the proxy's records. Returns whether the proxy is still there. */
bool brokering_read(struct brokering *brokering);
/* Handles those records. First handle the sensor's events, which say who sent a request. */
void brokering_work(struct brokering *brokering);
/* Call it about once a second. */
void brokering_tick(struct brokering *brokering);
