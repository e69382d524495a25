/* A record is one thing for the outputs to write, before a format has turned it into text. */
#pragma once

#include "base/backlog.h"
#include "output/output.h"

/* What every record says about the watch that it comes from. */
struct watch_info {
    char *id;
    char *host;
    char *version;
    char *mode;
    char *sensor;
    bool enforce;
    bool dry_run;
    bool broker;
};

void watch_info_set(struct watch_info *watch, const struct start_fact *start);
void watch_info_free(struct watch_info *watch);
bool watch_has_many_sandboxes(const struct watch_info *watch);

struct heartbeat {
    uint64_t number;
    uint64_t uptime;
    uint64_t facts;
    uint64_t alerts;
    uint64_t lost;
    const struct health *health;
};

struct numbered_fact {
    const struct fact *fact;
    uint64_t number;
    const char *executable; /* of its process, if that is known */
};

enum record_type {
    RECORD_ALERT,
    RECORD_SUMMARY,
    RECORD_HEARTBEAT,
    RECORD_FACT,
};

struct record {
    enum record_type type;
    uint64_t time;
    const struct watch_info *watch;
    union {
        const struct alert *alert;
        const struct summary *summary;
        const struct heartbeat *heartbeat;
        const struct numbered_fact *fact;
    };
    enum priority priority; /* in a queue that is filling up */
};
