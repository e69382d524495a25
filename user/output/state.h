/* The state of the outputs, which output.c opens and closes, and publish.c writes to. */
#pragma once

#include <sys/types.h>

#include "output/format.h"
#include "output/links.h"
#include "output/metrics.h"

enum {
#define FORMAT_INDEX(name) OUTPUT_INDEX_##name,
    OUTPUT_FORMATS(FORMAT_INDEX) OUTPUT_COUNT,
#undef FORMAT_INDEX
};

/* One format in use. Its stream stays closed if the options did not ask for it. */
struct format_instance {
    const struct output_format *format;
    struct stream stream;
    void *state;
};

struct output {
    struct format_instance formats[OUTPUT_COUNT];
    struct stream errors; /* standard error, unless the terminal's text goes there anyway */
    struct output_links own_links; /* unused if the options had links */
    struct helper *helper;         /* borrowed from the links */
    struct watch_info watch;
    struct metrics metrics;
    struct table *executables;   /* by process; only with --events */
    struct table *recent_alerts; /* by sandbox: how many alerts it has had lately */
    struct buffer text;          /* reused for each record */
    bool lossless, serves_metrics, takes_log;
    uint64_t heartbeat, next_heartbeat, heartbeats;
    int64_t shift;
    pid_t pid; /* of the process that has the threads, until they have finished */
};
