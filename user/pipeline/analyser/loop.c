/*
 * The analyser's event loop: it passes events to the observer, advances the engine's clock, and
 * ends the watch.
 */
#include "pipeline/analyser/watch.h"

#include "base/log.h"
#include "base/table.h"
#include "base/text.h"
#include "pipeline/analyser/leasing.h"
#include "pipeline/analyser/requests.h"
#include "pipeline/analyser/unset_secrets.h"

/* How often the clock advances during a flood of events, when the queue is never empty. */
#define FLOOD_TICK (10 * MILLISECOND)
/* At the end: how long to read events that keep coming, and to wait for each slow reader. */
#define LAST_DRAIN (5 * SECOND)
#define LAST_FLUSH (5 * SECOND)

static void on_event(const struct event *event, void *context)
{
    struct watch *watch = context;
    struct sensor *sensor = watch->setup->sensor;
    watch->events++;
    watch->event_time = event->time;
    uint64_t channel = observer_handle(watch->observer, event);

    /*
     * The sensor marks whatever might carry a secret. Where the engine has found that a process or
     * channel carries none, the sensor's mark is cleared, so that it does not spread.
     */
    struct process_id process = {event->pid, event->start};
    if (event->mark && event->type != EVENT_EXIT &&
        !engine_process_is_marked(watch->engine, process))
        sensor->interest->unmark_process(sensor, event);
    if (channel && !engine_channel_is_marked(watch->engine, channel))
        sensor->interest->unmark_channel(sensor, event);
}

static void emit_gap(struct watch *watch, struct gap_fact gap)
{
    watch_emit(watch, &(struct fact){.type = FACT_GAP, .time = watch->time, .gap = gap});
}

void watch_add_gap(struct watch *watch, const char *cause, const char *detail)
{
    emit_gap(watch, (struct gap_fact){.cause = cause, .detail = detail});
}

static void on_drop(const char *cause, uint64_t count, void *context)
{
    emit_gap(context, (struct gap_fact){.cause = cause, .lost = count});
}

static void report_drops(struct watch *watch)
{
    output_report_losses(watch->output, on_drop, watch);
    if (watch->recorder)
        trace_writer_report_losses(watch->recorder, on_drop, watch);
}

static void do_periodic_work(struct watch *watch)
{
    struct sensor *sensor = watch->setup->sensor;
    report_drops(watch);
    struct table_use tables[TABLE_NAMES_MAX];
    size_t count = table_usage(tables);
    count += sensor->source->table_usage(sensor, tables + count, TABLE_NAMES_MAX - count);
    struct health health = {watch->events,
                            watch->lag,
                            {tables, count},
                            watch->leasing ? leasing_health(watch->leasing) : NULL};
    output_tick(watch->output, &health);
    watch->lag = 0;
    brokering_tick(watch->brokering);
    if (watch->setup->rolling)
        rolling_tick(watch->setup->rolling);
}

static void tick(struct watch *watch, uint64_t boottime)
{
    uint64_t time = observer_tick(watch->observer, boottime);
    watch->caught_up = boottime;
    watch->time = MAX(watch->time, time);
    engine_advance(watch->engine, watch->time);
}

static int drain(struct watch *watch)
{
    struct sensor *sensor = watch->setup->sensor;
    uint64_t before = clock_read(CLOCK_BOOTTIME), events = watch->events;
    int more = sensor->source->drain(sensor, on_event, watch);
    if (more < 0)
        return log_errno(more, "cannot read from the %s sensor", sensor->name);
    watch->backlog = more;
    watch->options.progress->rounds++;

    uint64_t now = clock_read(CLOCK_BOOTTIME);
    if (watch->events > events && now > watch->event_time)
        watch->lag = MAX(watch->lag, now - watch->event_time);
    if (!more || now - watch->ticked >= FLOOD_TICK) {
        /* With a backlog, time has come only as far as the last event that was handled. */
        tick(watch, more ? MIN(watch->event_time, before) : before);
        watch->ticked = now;
    }
    return 0;
}

/*
 * The events from before a request say which process sent it, and which secrets that process has
 * read. So the proxy's records wait until the sensor's queue has been read up to their time.
 */
static int drain_with_proxy(struct watch *watch)
{
    bool has_records = watch->proxy_is_ready && brokering_read(watch->brokering);
    watch->proxy_is_ready = false;
    uint64_t read_at = has_records ? clock_read(CLOCK_BOOTTIME) : 0;
    int err;
    do
        err = drain(watch);
    while (!err && watch->backlog && watch->event_time < read_at);
    brokering_work(watch->brokering);
    return err;
}

int watch_work(struct watch *watch)
{
    int err = drain_with_proxy(watch);
    if (watch->ticked >= watch->periodic_work_due) {
        do_periodic_work(watch);
        watch->periodic_work_due = watch->ticked + SECOND;
    }
    return err;
}

static int milliseconds_to_sleep(const struct watch *watch)
{
    if (watch->backlog)
        return 0;
    uint64_t deadline = engine_deadline(watch->engine);
    uint64_t left = deadline - MIN(deadline, watch->time);
    return MIN(left / MILLISECOND + 1, SENSOR_POLL_MS);
}

void watch_wait(struct watch *watch, struct pollfd *others, size_t count, int milliseconds)
{
    struct pollfd sources[WATCH_OTHERS_MAX + 3];
    memcpy(sources, others, count * sizeof(*others));
    sources[count] =
        (struct pollfd){watch->setup->control ? watch->setup->control->fd : -1, POLLIN, 0};
    sources[count + 1] = (struct pollfd){watch->setup->sensor->fd, POLLIN, 0};
    sources[count + 2] = brokering_plan_wait(watch->brokering);
    poll(sources, count + 3, MIN(milliseconds, milliseconds_to_sleep(watch)));
    watch->proxy_is_ready = sources[count + 2].revents & ~POLLOUT;
    memcpy(others, sources, count * sizeof(*others));
    /* Events are handled first, so that the reply covers what happened before the request. */
    if (sources[count].revents && !drain(watch))
        requests_serve_one(watch);
}

static void report_unset_secrets(struct watch *watch)
{
    array_each(name, &watch->unset_secrets) {
        _cleanup_free_ char *detail = xformat("--secret-env %s", unset_secret_shown(*name));
        watch_add_gap(watch, "secret_env_unset", detail);
    }
}

/* The proxy has been told to end, and needs verdicts on the last bytes that it was sent. */
static void outlast_proxy(struct watch *watch)
{
    uint64_t deadline = clock_deadline(LAST_DRAIN);
    for (struct pollfd link; (link = brokering_plan_wait(watch->brokering)).fd >= 0;) {
        watch->proxy_is_ready = poll(&link, 1, SENSOR_POLL_MS) > 0;
        if (drain_with_proxy(watch) || clock_read(CLOCK_MONOTONIC) >= deadline) {
            watch_add_gap(watch, "events_unread", "the watch ended before the proxy did");
            return;
        }
    }
}

int watch_finish(struct watch *watch, int status)
{
    outlast_proxy(watch);
    watch->setup->sensor->source->finish(watch->setup->sensor);
    /*
     * Every event from before the end is handled, however long that takes, since the queue is
     * finite. Later events, from processes that are still running, are handled only for LAST_DRAIN.
     */
    uint64_t ended = clock_read(CLOCK_BOOTTIME);
    int err;
    do
        err = drain(watch);
    while (!err && watch->backlog &&
           (watch->event_time < ended || watch->ticked < ended + LAST_DRAIN));
    observer_finish(watch->observer);
    if (err || watch->backlog)
        watch_add_gap(watch, "events_unread", "the watch ended with events still waiting");
    report_unset_secrets(watch);

    do_periodic_work(watch);
    watch_emit(watch, &(struct fact){.type = FACT_END, .time = watch->time, .end = {status}});
    int unrecorded = watch->recorder ? trace_writer_finish(watch->recorder, LAST_FLUSH) : 0;
    int unlearned = learner_write(watch->setup->learner, watch->observer);
    rolling_free(&watch->setup->rolling);
    int unwritten = output_finish(watch->output, LAST_FLUSH);
    return err ?: unrecorded ?: unlearned ?: unwritten;
}
