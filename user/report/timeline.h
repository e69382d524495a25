/*
 * The report's timeline: counts of activity in a fixed number of buckets, which widen as the trace
 * goes on.
 */
#pragma once

#include "base/json_writer.h"
#include "engine/alert.h"

#define TIMELINE_BUCKETS 160

/* The alerts come first, a lane for each severity. */
enum timeline_lane {
    LANE_PROGRAMS = SEVERITIES,
    LANE_READS,
    LANE_SENDS,
    LANE_GAPS,
    LANES,
};

/* A zeroed timeline is empty. */
struct timeline {
    uint64_t start, end;
    uint64_t width; /* of a bucket */
    uint64_t counts[LANES][TIMELINE_BUCKETS];
};

void timeline_add_fact(struct timeline *timeline, const struct fact *fact);
void timeline_add_alert(struct timeline *timeline, const struct alert *alert);
void timeline_write(const struct timeline *timeline, struct json_writer *json);
