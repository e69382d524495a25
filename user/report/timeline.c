#include "report/timeline.h"

#include "base/clock.h"

static const char *const lane_names[LANES] = {
    [LANE_PROGRAMS] = "programs",
    [LANE_READS] = "reads",
    [LANE_SENDS] = "sends",
    [LANE_GAPS] = "gaps",
};

static void widen(struct timeline *timeline)
{
    timeline->width *= 2;
    for (int lane = 0; lane < LANES; lane++) {
        uint64_t *counts = timeline->counts[lane];
        for (size_t i = 0; i < TIMELINE_BUCKETS; i++)
            counts[i] = 2 * i < TIMELINE_BUCKETS ? counts[2 * i] + counts[2 * i + 1] : 0;
    }
}

static size_t bucket_of(struct timeline *timeline, uint64_t time)
{
    uint64_t since = time - MIN(time, timeline->start);
    while (since / timeline->width >= TIMELINE_BUCKETS)
        widen(timeline);
    return since / timeline->width;
}

void timeline_add_fact(struct timeline *timeline, const struct fact *fact)
{
    static const enum timeline_lane lanes[FACT_TYPES] = {
        [FACT_EXEC] = LANE_PROGRAMS, [FACT_READ] = LANE_READS,    [FACT_GETENV] = LANE_READS,
        [FACT_SEND] = LANE_SENDS,    [FACT_CONNECT] = LANE_SENDS, [FACT_BLOCK] = LANE_SENDS,
        [FACT_GAP] = LANE_GAPS,
    };
    if (!timeline->width)
        *timeline = (struct timeline){.start = fact->time, .width = MICROSECOND};
    timeline->end = fact->time;
    size_t bucket = bucket_of(timeline, fact->time);
    if (lanes[fact->type])
        timeline->counts[lanes[fact->type]][bucket]++;
}

void timeline_add_alert(struct timeline *timeline, const struct alert *alert)
{
    timeline->counts[alert->severity][bucket_of(timeline, MIN(alert->time, timeline->end))]++;
}

void timeline_write(const struct timeline *timeline, struct json_writer *json)
{
    char time[CLOCK_TEXT_MAX];
    size_t used = (timeline->end - timeline->start) / MAX(timeline->width, 1) + 1;

    json_open(json, "timeline");
    json_text(json, "start", clock_format(timeline->start, time));
    json_unsigned(json, "width", timeline->width);
    for (int lane = 0; lane < LANES; lane++) {
        json_open_list(json, lane < SEVERITIES ? severity_name(lane) : lane_names[lane]);
        for (size_t i = 0; i < used; i++)
            json_unsigned(json, NULL, timeline->counts[lane][i]);
        json_close_list(json);
    }
    json_close(json);
}
