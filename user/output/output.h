/*
 * Every output of one watch: terminal, JSON, syslog and metrics. No call waits for a reader or for
 * the network: records wait in bounded queues, --events records are dropped before alerts, and
 * every drop is counted. All calls come from one thread.
 */
#pragma once

#include "base/table.h"
#include "engine/alert.h"
#include "facts/trace.h"

struct output_links;

/* A zeroed struct, with terminal_fd set, is the terminal alone. Strings are copied. */
struct output_options {
    int terminal_fd;      /* for text without --log, or -1 for none; coloured if it is a terminal */
    const char *log;      /* --log: appended to */
    const char *json;     /* --json: a file, or "-" for standard output */
    bool append;          /* keep what the JSON file holds, as a service must */
    bool events;          /* --events */
    const char *syslog;   /* "" is the local socket; else "udp://HOST:PORT" or "tcp://HOST:PORT" */
    const char *spool;    /* a directory where alerts wait for TCP syslog, across restarts */
    const char *metrics;  /* --metrics: "ADDR:PORT" */
    const char *markdown; /* a file that the final summary is appended to, for a CI job's page */
    uint64_t heartbeat;   /* nanoseconds between heartbeat records; 0 is none */
    bool lossless;        /* replay: wait for a slow reader instead of dropping */
    const struct output_links *links; /* or NULL for the output to make its own */
};

/* The state of `credtrace broker`, as its proxy reports it. */
struct broker_health {
    uint64_t leases; /* that are in force */
    uint64_t leases_in_use;
    uint64_t connections;
    uint64_t exchanges;
    uint64_t store_is_up;
    uint64_t renewals; /* since the start: how often a source gave a credential, and gave none */
    uint64_t failed_renewals;
};

/* What metrics and heartbeats tell, beside the facts, alerts and losses that outputs count. */
struct health {
    uint64_t events; /* from the sensor, since the start */
    uint64_t lag;    /* nanoseconds from an event to its handling: the worst since the last tick */
    LIST(struct table_use) tables;
    const struct broker_health *broker; /* or NULL */
};

struct output;

/*
 * Errors are logged. From here to output_free(), log lines go the way of the terminal's text (and
 * errors to stderr as well, with --log).
 */
int output_new(struct output **out, const struct output_options *options);
/*
 * Waits for queues to empty, at most timeout nanoseconds or NEVER, and logs what is lost. That is a
 * failure if a file could not be written, or with lossless.
 */
int output_finish(struct output *output, uint64_t timeout);
/* Without output_finish(), it waits for a second at most. */
void output_free(struct output **output);

/* Takes every fact, with or without --events, and before the engine does. */
void output_fact(struct output *output, const struct fact *fact);
void output_alert(struct output *output, const struct alert *alert);
void output_summary(struct output *output, const struct summary *summary);
/* Call it about once a second: refreshes the metrics, and writes a heartbeat if one is due. */
void output_tick(struct output *output, const struct health *health);
/* Pass these on as FACT_GAP, so that the summary counts them. */
void output_report_losses(struct output *output, drop_handler *handler, void *context);

/* While held, text for a terminal waits: a full-screen program has it. Finishing releases it. */
void output_hold(struct output *output, bool held);
/* Opens --log and --json anew, after rotation. On failure the old file stays in use. */
int output_reopen(struct output *output);
/* Adds shift nanoseconds to the time of the records that follow, for `replay --speed`. */
void output_shift_time(struct output *output, int64_t shift);
