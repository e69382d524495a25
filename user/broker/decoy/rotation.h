/*
 * Keeps the proxy and the user's real files in step when a token changes. A token that a server
 * rotates is saved where the old one was, and one that another program rotates goes to the proxy.
 */
#pragma once

#include "broker/decoy/holdings.h"

struct rotation;

/* Follows the files that hold a brokered secret. The holdings must outlive it. */
struct rotation *rotation_new(struct holdings *holdings);
void rotation_free(struct rotation **rotation);

/* A record_handler for RECORD_ISSUED, whose context is the rotation. */
void rotation_on_issued(struct slice record, void *context);
/* Looks for changes that others have made to the files. */
void rotation_follow_files(struct rotation *rotation);
