#include "facts/rolling.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "facts/codec.h"
#include "facts/retained.h"
#include "privsep/service.h"

#define DEFAULT_SIZE ((size_t)4 << 20)
#define DEFAULT_FILES 20
/* A save waits for what follows an alert, and a stream of alerts must not churn the disk. */
#define SAVE_DELAY SECOND
#define SAVE_INTERVAL (10 * SECOND)

struct rolling {
    char *directory;
    size_t files;
    size_t window;        /* how many bytes of whole history to keep */
    struct buffer newest; /* lines of a trace */
    struct retained_facts *older;
    struct buffer line;
    struct fact_decoder decoder;
    uint64_t time;     /* of the last fact */
    bool ended;        /* that was FACT_END */
    uint64_t due;      /* CLOCK_MONOTONIC, or NEVER */
    uint64_t earliest; /* for the next save */
    struct trace_writer *saving;
};

int rolling_new(struct rolling **out, const struct rolling_options *options)
{
    if ((mkdir(options->directory, 0700) < 0 && errno != EEXIST) ||
        access(options->directory, W_OK | X_OK) < 0)
        return log_errno(errno, "cannot keep traces in %s", options->directory);

    struct rolling *rolling = *out = xalloc(sizeof(*rolling));
    size_t size = options->size ?: DEFAULT_SIZE;
    rolling->directory = xstrdup(options->directory);
    rolling->files = options->files ?: DEFAULT_FILES;
    rolling->window = size / 2;
    rolling->older = retained_new(size / 2);
    rolling->due = NEVER;
    return 0;
}

static void save(struct rolling *rolling);

/* Moves the oldest lines into the context: a quarter at a time, since the rest has to move up. */
static void roll(struct rolling *rolling)
{
    /* A flood must not push out the very facts that a save was asked for. */
    if (rolling->due != NEVER && !rolling->saving &&
        clock_read(CLOCK_MONOTONIC) >= rolling->earliest)
        save(rolling);

    struct buffer *newest = &rolling->newest;
    size_t rolled = 0;
    while (newest->len - rolled > rolling->window / 4 * 3) {
        char *line = newest->data + rolled, *newline = strchr(line, '\n');
        size_t len = newline - line + 1;
        *newline = '\0';
        int err = fact_decode(&rolling->decoder, line, len - 1);
        *newline = '\n';
        if (!err)
            retained_add(rolling->older, &rolling->decoder.fact, line, len);
        rolled += len;
    }
    buffer_drop_front(newest, rolled);
}

void rolling_add(struct rolling *rolling, const struct fact *fact)
{
    fact_encode_line(&rolling->line, fact);
    if (rolling->newest.len + rolling->line.len >= rolling->window)
        roll(rolling);
    buffer_add(&rolling->newest, rolling->line.data, rolling->line.len);
    rolling->time = fact->time;
    rolling->ended = fact->type == FACT_END;
}

void rolling_request_save(struct rolling *rolling)
{
    if (rolling->due == NEVER)
        rolling->due = MAX(clock_deadline(SAVE_DELAY), rolling->earliest);
}

static bool is_trace_name(const char *name)
{
    return fnmatch("[0-9]*T[0-9]*Z.trace.gz", name, FNM_PATHNAME) == 0;
}

bool rolling_may_save_to(const struct rolling *rolling, const char *path)
{
    size_t len = strlen(rolling->directory);
    return text_starts_with(path, rolling->directory) && path[len] == '/' &&
           is_trace_name(path + len + 1);
}

static int is_saved_trace(const struct dirent *entry)
{
    return is_trace_name(entry->d_name);
}

static int remove_oldest(_unused_ const struct ipc_message *request,
                         _unused_ struct ipc_message *reply, void *context)
{
    const struct rolling *rolling = context;
    _cleanup_free_ struct dirent **entries = NULL;
    int count = scandir(rolling->directory, &entries, is_saved_trace, alphasort);
    for (int i = 0; i < count; i++) {
        _cleanup_free_ char *path = xformat("%s/%s", rolling->directory, entries[i]->d_name);
        if ((size_t)(count - i) > rolling->files && unlink(path) < 0)
            log_line(LOG_LEVEL_WARNING, errno, "cannot remove old trace %s", path);
        free(entries[i]);
    }
    return 0;
}

void rolling_offer_service(struct rolling *rolling)
{
    service_offer(remove_oldest, rolling);
}

/* Without colons, which scp and tar take for the end of a host's name. */
static char *next_path(const struct rolling *rolling)
{
    char stamp[CLOCK_TEXT_MAX], *end = stamp;
    for (const char *at = clock_format(clock_read(CLOCK_REALTIME), stamp); *at; at++)
        if (*at != ':' && *at != '-')
            *end++ = *at;
    return xformat("%s/%.*s.trace.gz", rolling->directory, (int)(end - stamp), stamp);
}

static void save(struct rolling *rolling)
{
    rolling->due = NEVER;
    rolling->earliest = clock_deadline(SAVE_INTERVAL);
    _cleanup_free_ char *path = next_path(rolling);
    if (trace_writer_new(&rolling->saving, path, false))
        return;

    _cleanup_(buffer_free) struct buffer lines = {0};
    retained_write(rolling->older, &lines);
    buffer_add(&lines, rolling->newest.data, rolling->newest.len);
    if (!rolling->ended) {
        fact_encode_line(&rolling->line, &(struct fact){FACT_END, rolling->time, .end.status = -1});
        buffer_add(&lines, rolling->line.data, rolling->line.len);
    }
    trace_writer_add_lines(rolling->saving, lines.data, lines.len);
    trace_writer_try_finish(rolling->saving);
    log_note("saving the recent facts to %s", path);
    service_call(remove_oldest, rolling, &(struct ipc_message){0}, NULL);
}

void rolling_tick(struct rolling *rolling)
{
    if (rolling->saving && trace_writer_try_finish(rolling->saving))
        trace_writer_free(&rolling->saving);
    if (!rolling->saving && clock_read(CLOCK_MONOTONIC) >= rolling->due)
        save(rolling);
}

void rolling_free(struct rolling **rolling)
{
    struct rolling *taken = take_ptr(*rolling);
    if (!taken)
        return;
    trace_writer_free(&taken->saving);
    if (taken->due != NEVER)
        save(taken);
    trace_writer_free(&taken->saving);

    retained_free(&taken->older);
    fact_decoder_free(&taken->decoder);
    buffer_free(&taken->newest);
    buffer_free(&taken->line);
    free(taken->directory);
    free(taken);
}
