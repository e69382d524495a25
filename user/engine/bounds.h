/* The engine's limits and delays. docs/limits.md and docs/detection.md list them. */
#pragma once

#include "base/clock.h"

#define MAX_SANDBOXES 4096
#define MAX_PROCESSES 131072
/* Exited processes that are kept, since a send can be reported after the exit. */
#define MAX_EXITED 256

/* These limits are for each sandbox, so that one sandbox cannot evict what is known of another. */
#define MAX_CREDENTIALS 4096
#define MAX_CHANNELS 16384
#define MAX_ADDRESSES 16384
#define MAX_PROGRESS 16384
#define MAX_INCIDENTS 2048
#define MAX_CONTAINERS 1024

#define MAX_NAMES 16         /* of one address */
#define MAX_MARK_ENTRIES 128 /* on one process or channel */
#define MAX_CARRIED 2048     /* credentials in all the entries of one mark */
#define MAX_SYNONYMS 32      /* of one name */
#define MAX_NAMED 1024       /* credentials in one source, alert or summary */
#define MAX_HOPS 32
#define MAX_ANCESTORS 16
#define MAX_ARGS 128
#define MAX_ARGS_BYTES 8192

#define MARK_LIFETIME (10 * MINUTE)   /* of a mark on anything but a file */
#define REPEAT_LIFETIME (10 * MINUTE) /* after which a leak that goes on is reported again */

/* How long a leak waits before the rules see it, and what it waits for. */
#define GROUP_DELAY (15 * MILLISECOND) /* the rest of a dump */
#define FLOW_DELAY (40 * MILLISECOND)  /* the value, which may follow a request's head */
#define TRICKLE_DELAY SECOND           /* the rest of a dump that comes slowly */
#define DEFERRED_DELAY (3 * SECOND)    /* a login at home that would explain the flow */
