#include "output/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/table.h"
#include "output/state.h"

#define EXECUTABLES_MAX 16384
#define RECENT_SANDBOXES_MAX 256
/* The time that a stream gets at the end, even if a stalled one has used up the time. */
#define GRACE_PERIOD (100 * MILLISECOND)

static const struct output_format *const formats[] = {
#define FORMAT_ADDRESS(name) &name##_output,
    OUTPUT_FORMATS(FORMAT_ADDRESS)
#undef FORMAT_ADDRESS
};

static void take_log_line(enum log_level level, const char *line, void *context)
{
    struct output *output = context;
    struct buffer text = {.data = (char *)line, .len = strlen(line)};
    if (getpid() != output->pid) {
        fputs(line, stderr);
        return;
    }
    struct stream *terminal = &output->formats[OUTPUT_INDEX_terminal].stream;
    stream_add(terminal, &text, PRIORITY_URGENT);
    if (level == LOG_LEVEL_ERROR || !terminal->backlog)
        stream_add(&output->errors, &text, PRIORITY_URGENT);
}

static bool is_open(int fd)
{
    return fcntl(fd, F_GETFD) >= 0;
}

static int open_formats(struct output *output, const struct output_options *options)
{
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        struct format_instance *instance = &output->formats[i];
        instance->format = formats[i];
        int err = formats[i]->open(&instance->stream, &instance->state, options);
        if (err)
            return err;
    }
    bool has_terminal = !options->log && options->terminal_fd >= 0;
    if (has_terminal || !is_open(STDERR_FILENO))
        return 0;
    return stream_open_fd(&output->errors, "stderr", STDERR_FILENO, options->lossless);
}

/* The links come first: they may fork the helper, which must happen before a thread starts. */
static int open_outputs(struct output *output, struct output_options options)
{
    int err = options.links ? 0 : output_links_open(&output->own_links, &options, false);
    if (err)
        return err;
    options.links = options.links ?: &output->own_links;
    output->helper = options.links->helper;
    if (!is_open(options.terminal_fd))
        options.terminal_fd = -1;
    return open_formats(output, &options);
}

int output_new(struct output **out, const struct output_options *options)
{
    _cleanup_(output_free) struct output *output = xalloc(sizeof(*output));
    int err = open_outputs(output, *options);
    if (err)
        return err;

    metrics_init(&output->metrics);
    output->executables =
        options->events && options->json ? table_new(EXECUTABLES_MAX, free) : NULL;
    output->recent_alerts = table_new(RECENT_SANDBOXES_MAX, free);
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
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        stream_report_losses(&output->formats[i].stream, handler, context);
    stream_report_losses(&output->errors, handler, context);
    helper_report_losses(output->helper, handler, context);
}

void output_hold(struct output *output, bool held)
{
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        stream_hold(&output->formats[i].stream, held);
    stream_hold(&output->errors, held);
}

int output_reopen(struct output *output)
{
    int err = 0;
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        if (formats[i]->reopens)
            err = stream_reopen(&output->formats[i].stream) ?: err;
    }
    return err;
}

static uint64_t with_grace(uint64_t deadline)
{
    return MAX(deadline, clock_deadline(GRACE_PERIOD));
}

/* A reader or a SIEM that is away must not fail every job that is watched. */
static int ignore_reader_errors(const struct output *output, int err, bool best_effort)
{
    bool readers_fault = best_effort || err == -EPIPE || err == -ETIMEDOUT;
    return readers_fault && !output->lossless ? 0 : err;
}

static int finish_format(const struct output *output, struct format_instance *instance,
                         uint64_t deadline)
{
    const struct output_format *format = instance->format;
    int err = stream_finish(&instance->stream, with_grace(deadline));
    if (format->finish)
        err = format->finish(instance->state, with_grace(deadline)) ?: err;
    return ignore_reader_errors(output, err, format->best_effort);
}

int output_finish(struct output *output, uint64_t timeout)
{
    uint64_t deadline = clock_deadline(timeout);
    int err = 0;
    output_hold(output, false);
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        err = finish_format(output, &output->formats[i], deadline) ?: err;
    int last = stream_finish(&output->errors, with_grace(deadline));
    output->pid = 0;
    return ignore_reader_errors(output, last, false) ?: err;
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

    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        struct format_instance *instance = &taken->formats[i];
        stream_free(&instance->stream);
        if (instance->state && instance->format->free)
            instance->format->free(instance->state);
    }
    stream_free(&taken->errors);
    output_links_close(&taken->own_links);
    watch_info_free(&taken->watch);
    metrics_free(&taken->metrics);
    table_free(&taken->executables);
    table_free(&taken->recent_alerts);
    buffer_free(&taken->text);
    free(taken);
}
