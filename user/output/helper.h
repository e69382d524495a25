/*
 * The output helper is the process that talks to the network: remote syslog and metrics. It has no
 * privilege, no secret and none of its parent's files, and it ends when its parent does.
 */
#pragma once

#include "facts/trace.h"
#include "output/syslog.h"
#include "privsep/confine.h"

struct helper_options {
    struct syslog_target syslog; /* only UDP and TCP concern the helper */
    const char *spool;           /* as in struct output_options */
    const char *metrics;
    bool lossless;   /* wait for room in the spool while the server is taking records */
    bool supervised; /* keep the descriptors and settings that helper_revive() needs */
};

struct helper;

/*
 * Starts the helper. Without remote syslog or metrics none is needed, and *out is left NULL.
 * helper_syslog_sink() needs a helper; the other functions accept NULL.
 */
int helper_new(struct helper **out, const struct helper_options *options);
void helper_free(struct helper **helper);

/* For the helper's parent: a descriptor that is readable once the helper has ended, or -1. */
int helper_watch_fd(const struct helper *helper);
/*
 * Starts the process again if it has died. Records wait for the new one, in the spool or on their
 * way there. Returns how it died, to free, or NULL.
 */
char *helper_revive(struct helper *helper);
/* Appends the descriptor that the analyser must keep, to call the functions below. */
void helper_list_descriptors(const struct helper *helper, fd_list *fds);

/* Appends the type byte that must come before each message that is written to the sink. */
void helper_begin_message(struct buffer *out, enum priority priority);
struct backlog_sink helper_syslog_sink(const struct helper *helper);
void helper_publish_metrics(struct helper *helper, const struct buffer *text);
/* How many records wait in the spool. */
uint64_t helper_waiting(const struct helper *helper);
/*
 * Reports the records that were dropped. It also logs when the syslog server fails or comes back.
 */
void helper_report_losses(struct helper *helper, drop_handler *handler, void *context);
/* Gives the helper until the deadline to deliver. Logs and fails if records are lost. */
int helper_finish(struct helper *helper, uint64_t deadline);

/* For main(): does not return if this process is an output helper. */
void helper_serve_if_asked(void);
