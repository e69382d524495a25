#include "output/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/table.h"
#include "base/text.h"
#include "output/state.h"

#define EXECUTABLES_MAX 16384
#define TALKERS_MAX 256
/* What a stream gets at the end, even if a stalled one has used up the time. */
#define LAST_CHANCE (100 * MILLISECOND)

static void take_log_line(enum log_level level, const char *line, void *context)
{
    struct output *output = context;
    struct buffer text = {.data = (char *)line, .len = strlen(line)};
    if (getpid() != output->pid) {
        fputs(line, stderr);
        return;
    }
    stream_add(&output->streams[TEXT], &text, PRIORITY_URGENT);
    if (level == LOG_LEVEL_ERROR || !output->streams[TEXT].backlog)
        stream_add(&output->streams[ERRORS], &text, PRIORITY_URGENT);
}

static int open_syslog(struct output *output, const struct output_options *options)
{
    int err = options->links ? 0 : output_links_open(&output->own_links, options, false);
    const struct output_links *links = options->links ?: &output->own_links;
    output->syslog = links->syslog;
    output->helper = links->helper;
    if (err || !options->syslog)
        return err;

    bool local = output->syslog.transport == SYSLOG_LOCAL;
    struct backlog_sink sink =
        local ? syslog_local_sink(output->syslog.host) : helper_syslog_sink(output->helper);
    return stream_open(&output->streams[SYSLOG], "syslog", &sink, options->lossless);
}

static int open_json(struct stream *stream, const struct output_options *options)
{
    if (text_equal(options->json, "-"))
        return stream_open_fd(stream, "json", STDOUT_FILENO, options->lossless);
    return stream_open_path(stream, "json", options->json, options->append ? O_APPEND : O_TRUNC,
                            options->lossless);
}

static bool is_open(int fd)
{
    return fcntl(fd, F_GETFD) >= 0;
}

static int open_streams(struct stream *streams, const struct output_options *options)
{
    bool lossless = options->lossless, terminal = !options->log && is_open(options->terminal_fd);
    int err = options->json ? open_json(&streams[JSON], options) : 0;
    if (!err && options->markdown)
        err =
            stream_open_path(&streams[MARKDOWN], "markdown", options->markdown, O_APPEND, lossless);
    if (!err && options->log)
        err = stream_open_path(&streams[TEXT], "log", options->log, O_APPEND, lossless);
    if (!err && terminal)
        err = stream_open_fd(&streams[TEXT], "terminal", options->terminal_fd, lossless);
    if (!err && !terminal && is_open(STDERR_FILENO))
        err = stream_open_fd(&streams[ERRORS], "stderr", STDERR_FILENO, lossless);
    return err;
}

int output_new(struct output **out, const struct output_options *options)
{
    _cleanup_(output_free) struct output *output = xalloc(sizeof(*output));
    int err = open_syslog(output, options) ?: open_streams(output->streams, options);
    if (err)
        return err;

    metrics_init(&output->metrics);
    output->style.colour = output->streams[TEXT].terminal && terminal_wants_colour();
    output->executables =
        options->events && options->json ? table_new(EXECUTABLES_MAX, free) : NULL;
    output->talkers = table_new(TALKERS_MAX, free);
    output->lossless = options->lossless;
    output->serves_metrics = options->metrics;
    output->heartbeat = options->heartbeat;
    output->next_heartbeat = clock_deadline(options->heartbeat ? 0 : NEVER);
    output->pid = getpid();
    output->takes_log = true;
    log_set_sink(take_log_line, output);
    *out = take_ptr(output);
    return 0;
}

void output_report_losses(struct output *output, drop_handler *handler, void *context)
{
    for (size_t i = 0; i < STREAMS; i++)
        stream_report_losses(&output->streams[i], handler, context);
    helper_report_losses(output->helper, handler, context);
}

void output_hold(struct output *output, bool held)
{
    for (size_t i = 0; i < STREAMS; i++)
        stream_hold(&output->streams[i], held);
}

int output_reopen(struct output *output)
{
    int err = stream_reopen(&output->streams[JSON]);
    return stream_reopen(&output->streams[TEXT]) ?: err;
}

static int finish_stream(struct output *output, size_t index, uint64_t deadline)
{
    int err = stream_finish(&output->streams[index], MAX(deadline, clock_deadline(LAST_CHANCE)));
    if (index == SYSLOG)
        err = helper_finish(output->helper, MAX(deadline, clock_deadline(LAST_CHANCE))) ?: err;

    /* A reader or a SIEM that is away must not fail every job that is watched. */
    bool readers_fault = index == SYSLOG || err == -EPIPE || err == -ETIMEDOUT;
    return readers_fault && !output->lossless ? 0 : err;
}

int output_finish(struct output *output, uint64_t timeout)
{
    uint64_t deadline = clock_deadline(timeout);
    int err = 0;
    output_hold(output, false);
    for (size_t i = 0; i < STREAMS; i++)
        err = finish_stream(output, i, deadline) ?: err;
    output->pid = 0;
    return err;
}

void output_free(struct output **output)
{
    struct output *taken = take_ptr(*output);
    if (!taken)
        return;
    if (taken->pid)
        output_finish(taken, SECOND);
    if (taken->takes_log)
        log_set_sink(NULL, NULL);

    for (size_t i = 0; i < STREAMS; i++)
        stream_free(&taken->streams[i]);
    output_links_close(&taken->own_links);
    watch_info_free(&taken->watch);
    metrics_free(&taken->metrics);
    markdown_free(&taken->markdown);
    table_free(&taken->executables);
    table_free(&taken->talkers);
    buffer_free(&taken->record);
    free(taken);
}
