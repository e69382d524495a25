/* What output.c opens and closes, and publish.c writes to. */
#pragma once

#include <sys/types.h>

#include "output/links.h"
#include "output/markdown.h"
#include "output/metrics.h"
#include "output/stream.h"
#include "output/terminal.h"

/* In the order that they finish: the text comes last, since it tells how the others did. */
enum {
    JSON,
    MARKDOWN,
    SYSLOG,
    TEXT,
    ERRORS,
    STREAMS
};

struct output {
    struct stream streams[STREAMS];
    struct output_links own_links; /* unless the options had some; the next two are borrowed */
    struct syslog_target syslog;
    struct helper *helper;
    struct terminal_style style;
    struct watch_info watch;
    struct metrics metrics;
    struct markdown markdown;
    struct table *executables; /* by process; only with --events */
    struct table *talkers;     /* by sandbox: how many alerts it has had lately */
    struct buffer record;
    bool lossless, serves_metrics, takes_log;
    uint64_t heartbeat, next_heartbeat, heartbeats;
    int64_t shift;
    pid_t pid; /* of the process that has the threads, until they have finished */
};
