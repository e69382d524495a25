/*
 * A rolling trace: the newest facts, in bounded memory, saved when there is an alert to replay.
 * Of older facts it keeps those that still describe something: the start, the rules, and the live
 * sandboxes with their credentials, names and processes.
 */
#pragma once

#include "facts/trace.h"

struct rolling_options {
    const char *directory; /* created if it is missing */
    size_t size;           /* bytes of memory; 0 is 4 MiB */
    size_t files;          /* saved traces to keep, the newest; 0 is 20 */
};

struct rolling;

int rolling_new(struct rolling **out, const struct rolling_options *options);
void rolling_add(struct rolling *rolling, const struct fact *fact);
/*
 * Call it on each alert. Alerts that come close together share one file, DIRECTORY/TIME.trace.gz.
 */
void rolling_request_save(struct rolling *rolling);
/* Call it about once a second: starts a save that is due. A thread does the writing. */
void rolling_tick(struct rolling *rolling);
/* Saves first, if that was asked for; waits at most two seconds. */
void rolling_free(struct rolling **rolling);

/* For the supervisor, which opens and removes the files. */
bool rolling_may_save_to(const struct rolling *rolling, const char *path);
void rolling_offer_service(struct rolling *rolling);
