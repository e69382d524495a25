#include "base/backlog.h"

#include <pthread.h>
#include <signal.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/log.h"

/* Enough to write without lingering. */
#define WORTH_WRITING ((size_t)64 << 10)

struct batch {
    struct buffer bytes;
    ARRAY(uint32_t) lengths;
};

struct backlog {
    struct backlog_sink sink;
    struct backlog_options options;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t work;
    pthread_cond_t progress;
    struct batch pending;
    size_t bytes; /* pending, or on their way to the sink */
    struct backlog_state state;
    bool started, held, finishing, done, abandoned;
};

static void batch_free(struct batch *batch)
{
    buffer_free(&batch->bytes);
    array_free(&batch->lengths);
}

static void destroy(struct backlog *backlog)
{
    batch_free(&backlog->pending);
    free(backlog);
}

/* Returns false once the deadline has passed. */
static bool wait_until(struct backlog *backlog, pthread_cond_t *condition, uint64_t deadline)
{
    if (deadline == NEVER)
        return pthread_cond_wait(condition, &backlog->lock) == 0;
    struct timespec until = {.tv_sec = deadline / SECOND, .tv_nsec = deadline % SECOND};
    return pthread_cond_clockwait(condition, &backlog->lock, CLOCK_MONOTONIC, &until) == 0;
}

/* Like the next function, it is called with the lock held. Returns false at the end. */
static bool wait_for_records(struct backlog *backlog)
{
    while (!backlog->finishing && (backlog->held || !backlog->bytes))
        wait_until(backlog, &backlog->work, NEVER);
    if (backlog->options.linger && !backlog->finishing && backlog->bytes < WORTH_WRITING)
        wait_until(backlog, &backlog->work, clock_read(CLOCK_MONOTONIC) + backlog->options.linger);
    return backlog->bytes && !backlog->abandoned;
}

static void write_batch(struct backlog *backlog, const struct batch *batch)
{
    const uint32_t *lengths = batch->lengths.items;
    const char *records = batch->bytes.data;

    for (size_t next = 0; next < batch->lengths.count && !backlog->abandoned;) {
        size_t first = next, len = lengths[next++];
        while (next < batch->lengths.count && len + lengths[next] <= backlog->sink.group)
            len += lengths[next++];

        pthread_mutex_unlock(&backlog->lock);
        int err = backlog->sink.write(backlog->sink.context, records, len);
        pthread_mutex_lock(&backlog->lock);

        records += len;
        backlog->bytes -= len;
        backlog->state.waiting -= next - first;
        if (err) {
            backlog->state.lost += next - first;
            backlog->state.error = err;
        }
        pthread_cond_broadcast(&backlog->progress);
    }
}

static void *work(void *argument)
{
    struct backlog *backlog = argument;

    pthread_mutex_lock(&backlog->lock);
    backlog->started = true;
    pthread_cond_broadcast(&backlog->progress);
    while (wait_for_records(backlog)) {
        struct batch batch = backlog->pending;
        backlog->pending = (struct batch){0};
        write_batch(backlog, &batch);
        batch_free(&batch);
    }
    pthread_mutex_unlock(&backlog->lock);

    int err = backlog->sink.close(backlog->sink.context);

    pthread_mutex_lock(&backlog->lock);
    if (err)
        backlog->state.error = err;
    backlog->done = true;
    bool abandoned = backlog->abandoned;
    pthread_cond_broadcast(&backlog->progress);
    pthread_mutex_unlock(&backlog->lock);
    if (abandoned)
        destroy(backlog);
    return NULL;
}

int backlog_new(struct backlog **out, const struct backlog_sink *sink,
                const struct backlog_options *options)
{
    struct backlog *backlog = xalloc(sizeof(*backlog));
    *backlog = (struct backlog){.sink = *sink,
                                .options = *options,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .work = PTHREAD_COND_INITIALIZER,
                                .progress = PTHREAD_COND_INITIALIZER};

    /* Signals are for the main thread. Blocked, SIGPIPE and SIGXFSZ only make a write fail. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int err = pthread_create(&backlog->thread, NULL, work, backlog);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (err) {
        sink->close(sink->context);
        destroy(backlog);
        return log_errno(err, "cannot start a thread");
    }

    /* The caller may check next that no thread has privilege. */
    pthread_mutex_lock(&backlog->lock);
    while (!backlog->started)
        wait_until(backlog, &backlog->progress, NEVER);
    pthread_mutex_unlock(&backlog->lock);
    *out = backlog;
    return 0;
}

/* An empty queue takes a record of any size. */
static bool has_room(const struct backlog *backlog, size_t len, enum priority priority)
{
    static const size_t eighths[] = {
        [PRIORITY_ROUTINE] = 4, [PRIORITY_NORMAL] = 5, [PRIORITY_URGENT] = 7};
    if (priority == PRIORITY_CLOSING)
        return backlog->bytes < backlog->options.limit;
    return !backlog->bytes ||
           backlog->bytes + len <= backlog->options.limit / 8 * eighths[priority];
}

void backlog_add(struct backlog *backlog, const char *record, size_t len, enum priority priority)
{
    pthread_mutex_lock(&backlog->lock);
    while (backlog->options.lossless && !backlog->held && !has_room(backlog, len, priority))
        wait_until(backlog, &backlog->progress, NEVER);

    if (backlog->finishing || !has_room(backlog, len, priority)) {
        backlog->state.lost++;
    } else if (len) {
        size_t before = backlog->bytes;
        buffer_add(&backlog->pending.bytes, record, len);
        *array_push(&backlog->pending.lengths) = len;
        backlog->bytes += len;
        backlog->state.waiting++;
        if (!before || (before < WORTH_WRITING && backlog->bytes >= WORTH_WRITING))
            pthread_cond_signal(&backlog->work);
    }
    pthread_mutex_unlock(&backlog->lock);
}

void backlog_hold(struct backlog *backlog, bool held)
{
    pthread_mutex_lock(&backlog->lock);
    backlog->held = held;
    pthread_cond_signal(&backlog->work);
    pthread_mutex_unlock(&backlog->lock);
}

struct backlog_state backlog_state(struct backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    struct backlog_state state = backlog->state;
    pthread_mutex_unlock(&backlog->lock);
    return state;
}

bool backlog_finish(struct backlog *backlog, uint64_t deadline)
{
    pthread_mutex_lock(&backlog->lock);
    backlog->finishing = true;
    pthread_cond_signal(&backlog->work);
    while (!backlog->done && wait_until(backlog, &backlog->progress, deadline))
        continue;
    bool done = backlog->done;
    pthread_mutex_unlock(&backlog->lock);
    return done;
}

void backlog_free(struct backlog **backlog)
{
    struct backlog *taken = take_ptr(*backlog);
    if (!taken)
        return;

    pthread_t thread = taken->thread;
    pthread_mutex_lock(&taken->lock);
    bool done = taken->done;
    taken->finishing = taken->abandoned = true;
    pthread_cond_signal(&taken->work);
    pthread_mutex_unlock(&taken->lock);

    if (done) {
        pthread_join(thread, NULL);
        destroy(taken);
    } else {
        pthread_detach(thread);
    }
}
