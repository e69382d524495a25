/* `credtrace report`: replays a trace into user/report, and saves the HTML page. */
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/replay/replay.h"
#include "pipeline/common/overwrite.h"
#include "report/report.h"
#include "system/outfile.h"

#define PROGRESS_FACTS 25000
#define CLEAR_LINE "\r\033[K"

static const char *html_path;

struct builder {
    struct replay *replay;
    struct report *report;
    size_t facts;
    bool shows_progress;
};

static void builder_free(struct builder *builder)
{
    replay_free(&builder->replay);
    report_free(&builder->report);
}

static void on_fact(const struct fact *fact, void *context)
{
    struct builder *builder = context;
    report_fact(fact, builder->report);
    if (++builder->facts % PROGRESS_FACTS || !builder->shows_progress)
        return;
    double done = trace_reader_progress(builder->replay->reader);
    fprintf(stderr, CLEAR_LINE "credtrace: read %zu facts", builder->facts);
    if (done > 0)
        fprintf(stderr, " (%.0f%%)", 100 * done);
}

static void log_over_progress(_unused_ enum log_level level, const char *line,
                              _unused_ void *context)
{
    fprintf(stderr, CLEAR_LINE "%s", line);
}

static int save(const struct report *report)
{
    _cleanup_(buffer_free) struct buffer html = {0};
    _cleanup_(outfile_free) struct outfile *file = NULL;
    bool piped = text_equal(html_path, "-");
    report_write(report, &html);
    int err = piped ? outfile_share(&file, STDOUT_FILENO) : outfile_prepare(&file, html_path, 0644);
    err = err ?: outfile_replace(file, html.data, html.len);
    if (err)
        return log_errno(err, "cannot write the report to %s", html_path);
    log_note("wrote the report to %s", piped ? "standard output" : html_path);
    return 0;
}

static int build_report(struct watch_config *config, int count, char **operands)
{
    if (count != 1 || !html_path)
        return log_error(EINVAL,
                         "report takes one trace and --html FILE; see 'credtrace report --help'");
    int err = overwrite_check(config, operands[0], (struct named_path){"--html", html_path});
    if (err)
        return err;

    _cleanup_(builder_free) struct builder builder = {
        .report = report_new(path_basename(operands[0])), .shows_progress = isatty(STDERR_FILENO)};
    if (builder.shows_progress)
        log_set_sink(log_over_progress, NULL);
    struct engine_handler handler = {report_alert, report_summary, builder.report};
    err = replay_new(&builder.replay, &config->rules, operands[0], &handler);
    err = err ?: replay_play(builder.replay, on_fact, &builder);
    return err ?: save(builder.report);
}

static const struct option_spec own_options[] = {
    {"html", "FILE|-", "where to write the page", option_text, &html_path},
    {0},
};

const struct command report_command = {
    .name = "report",
    .operands = "TRACE",
    .summary = "draw what a recording shows, as one HTML page",
    .description =
        "Judges a trace as replay does, and writes one page that loads nothing else: the verdict, "
        "what to rotate first, a drawing of each leak, a timeline, the process tree, the "
        "destinations, and what was not covered. Like the trace, the page holds no secret.",
    .examples = {{"Record a build, then look at it",
                  "credtrace report build.trace.gz --html build.html"}},
    .options = {own_options, rule_options},
    .run = build_report,
};
