/* `credtrace replay`: feeds a trace to the engine, and sends its alerts to the usual outputs. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/replay/expect.h"
#include "cli/replay/replay.h"
#include "learn/learner.h"
#include "pipeline/common/overwrite.h"

/*
 * How long to wait at the end for a syslog server, which may never answer. Without --syslog, a
 * replay waits for its files and pipes for as long as they take.
 */
#define SYSLOG_TIMEOUT (10 * SECOND)

static const char *expect_path;
static double speed;

struct player {
    struct replay *replay;
    struct output *output;
    struct learner *learner;
    struct findings findings;

    struct expected *expected;
    struct output *capture; /* a second JSON output, in memory, for --expect */
    char *capture_path;
    int capture_fd;

    uint64_t trace_began; /* for --speed: the time of the trace's first fact */
    /* CLOCK_MONOTONIC when that fact was played. */
    uint64_t clock_began;
};

static void player_free(struct player *player)
{
    replay_free(&player->replay);
    output_free(&player->output);
    learner_free(&player->learner);
    output_free(&player->capture);
    expected_free(&player->expected);
    free(player->capture_path);
    close_fd(&player->capture_fd);
}

static void sleep_until(struct player *player, uint64_t time)
{
    double wait = (double)(time - MIN(time, player->trace_began)) / speed;
    uint64_t due = player->clock_began + (uint64_t)MIN(wait, (double)INT64_MAX);
    struct timespec until = {due / SECOND, due % SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/*
 * For --speed: sleeps until a fact is due. An alert that the engine holds back until some time in
 * between is raised at that time.
 */
static void pace(struct player *player, const struct fact *fact)
{
    if (fact->type == FACT_START) {
        player->trace_began = fact->time;
        player->clock_began = clock_read(CLOCK_MONOTONIC);
    }
    struct engine *engine = player->replay->engine;
    for (uint64_t last = 0, due; (due = engine_deadline(engine)) < fact->time && due > last;) {
        sleep_until(player, due);
        engine_advance(engine, due);
        last = due;
    }
    sleep_until(player, fact->time);
}

/* For --speed: makes a record of this recorded time bear the current time instead. */
static void restamp(struct player *player, uint64_t time)
{
    if (speed > 0)
        output_shift_time(player->output, (int64_t)(clock_read(CLOCK_REALTIME) - time));
}

static void on_fact(const struct fact *fact, void *context)
{
    struct player *player = context;
    if (speed > 0)
        pace(player, fact);
    restamp(player, fact->time);
    learner_add_fact(player->learner, player->replay->engine, fact);
    output_fact(player->output, fact);
    if (player->capture)
        output_fact(player->capture, fact);
}

static void on_alert(const struct alert *alert, void *context)
{
    struct player *player = context;
    findings_add_alert(&player->findings, alert);
    learner_add_alert(player->learner, alert);
    restamp(player, alert->time);
    output_alert(player->output, alert);
    if (player->capture)
        output_alert(player->capture, alert);
}

static void on_summary(const struct summary *summary, void *context)
{
    struct player *player = context;
    findings_add_summary(&player->findings, summary);
    restamp(player, summary->time);
    output_summary(player->output, summary);
}

static int prepare_comparison(struct player *player)
{
    player->capture_fd = memfd_create("alerts", MFD_CLOEXEC);
    if (player->capture_fd < 0)
        return log_errno(errno, "cannot keep the alerts in memory");
    player->capture_path = xformat("/proc/self/fd/%d", player->capture_fd);
    struct output_options options = {
        .terminal_fd = -1, .json = player->capture_path, .lossless = true};
    return expected_new(&player->expected, expect_path) ?: output_new(&player->capture, &options);
}

static int compare(struct player *player)
{
    int err = output_finish(player->capture, NEVER);
    int differences = err ?: expected_compare(player->expected, player->capture_path);
    if (differences > 0)
        log_note("%d difference%s from %s", differences, differences > 1 ? "s" : "", expect_path);
    return differences > 0 ? EXIT_FAILURE : differences;
}

/*
 * Unlike `run`, a replay shares standard output with no command. So alerts go there, and only
 * errors go to standard error.
 */
static int open_output(struct player *player, struct output_options options)
{
    options.lossless = true;
    if (!text_equal(options.json, "-"))
        options.terminal_fd = STDOUT_FILENO;
    int err = output_new(&player->output, &options);
    if (!options.log)
        log_set_sink(NULL, NULL);
    return err;
}

static int replay_trace(struct watch_config *config, int count, char **operands)
{
    if (count != 1)
        return log_error(EINVAL, "replay takes one trace; see 'credtrace replay --help'");

    _cleanup_(player_free) struct player player = {.capture_fd = -1};
    struct engine_handler handler = {.alert = on_alert, .summary = on_summary, .context = &player};
    int err = overwrite_check(config, operands[0], (struct named_path){0});
    err = err ?: replay_new(&player.replay, &config->rules, operands[0], &handler);
    err = err ?: expect_path ? prepare_comparison(&player) : 0;
    err = err ?: open_output(&player, config->output);
    err = err ?: learner_new(&player.learner, config->learn);
    if (err)
        return err;

    err = replay_play(player.replay, on_fact, &player) ?: learner_write(player.learner, NULL);
    int unwritten = output_finish(player.output, config->output.syslog ? SYSLOG_TIMEOUT : NEVER);
    int status = err ?: unwritten ?: expect_path ? compare(&player) : 0;
    return !status && fail_on_is_met(&config->fail_on, &player.findings) ? EXIT_FAIL_ON : status;
}

static const char *option_speed(void *target, const char *value)
{
    char *end;
    double number = strtod(value, &end);
    *(double *)target = number;
    return !*end && number >= 0.001 && number <= 1e9 ? NULL : "expected a number, such as 1 or 60";
}

static const struct option_spec own_options[] = {
    {"expect", "FILE", "exit 1 unless the alerts are those in this saved --json output",
     option_text, &expect_path},
    {"speed", "N", "play at N times the recorded pace, with current timestamps", option_speed,
     &speed},
    {0},
};

const struct command replay_command = {
    .name = "replay",
    .operands = "TRACE",
    .summary = "raise the same alerts from a recording",
    .description =
        "Judges a trace that --record saved, and needs no privilege. TRACE may be '-'. The rule "
        "files that it was recorded with apply unless --rules is given. The recorded --allow and "
        "--secret-env always apply, and new ones add to them. A trace that was cut short plays up "
        "to the cut, and its verdict is never clean.",
    .examples = {{"Show a recording's alerts", "credtrace replay build.trace.gz"},
                 {"Test a change of rules",
                  "credtrace replay --rules new.json --expect alerts.json build.trace.gz"},
                 {"Feed a SIEM", "credtrace replay --speed 1 --syslog=tcp://siem:514 a.trace.gz"}},
    .options = {own_options, rule_options, output_options},
    .run = replay_trace,
};
