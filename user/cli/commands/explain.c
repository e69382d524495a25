/*
 * `credtrace explain`: says why an alert fired, and proposes a rule file that quiets it. The trace
 * is replayed once to find the alert, and then once with each candidate file.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/replay/remedy.h"
#include "cli/replay/replay.h"
#include "engine/explain.h"
#include "output/terminal.h"

#define MAX_ALERTS 1000000

/* One replay of the trace, and the alerts that it raised. */
struct playthrough {
    const struct rule_sources *sources;
    const char *wanted;
    struct replay *replay;
    struct table *ids;         /* from each alert's id to its subject_of() */
    struct buffer explanation; /* of the wanted alert */
    struct remedies remedies;
};

static void playthrough_free(struct playthrough *played)
{
    replay_free(&played->replay);
    table_free(&played->ids);
    buffer_free(&played->explanation);
    strings_free(&played->remedies.homes);
    strings_free(&played->remedies.exceptions);
}

static void add_line(struct buffer *out, const char *label, const char *text)
{
    buffer_format(out, "  %-6s ", label);
    text_escape_terminal(out, text);
    buffer_add_char(out, '\n');
}

static void explain_alert(struct buffer *out, const struct alert *alert, const struct rules *rules)
{
    bool colour = isatty(STDERR_FILENO) && terminal_wants_colour();
    terminal_alert(out, alert, (struct terminal_style){.colour = colour, .many_sandboxes = true});
    while (text_ends_with(buffer_text(out), "\n\n"))
        buffer_truncate(out, out->len - 1);

    _cleanup_free_ char *reason = word_reason(alert, rules);
    _cleanup_free_ char *rule = word_rule(alert->rule);
    add_line(out, "why", reason);
    add_line(out, "rule", rule);
}

/* A text that is equal for all alerts with the same evidence, process and destination. */
static char *subject_of(const struct alert *alert)
{
    char address[ADDRESS_TEXT_MAX];
    const struct alert_destination *to = &alert->destination;
    return xformat("%d %" PRIu64 " %s %s %u", alert->evidence, alert->process.id.pid,
                   address_format(&to->address, address), to->domain ?: "", to->port);
}

static void on_alert(const struct alert *alert, void *context)
{
    struct playthrough *played = context;
    table_put(played->ids, TEXT_KEY(alert->id), subject_of(alert));
    if (text_equal(alert->id, played->wanted)) {
        explain_alert(&played->explanation, alert, played->replay->ruleset->rules);
        remedies_for(alert, &played->remedies);
    }
}

static int play(struct playthrough *played, const char *path, const char *trial)
{
    played->ids = table_new(MAX_ALERTS, free);
    struct engine_handler handler = {.alert = on_alert, .context = played};
    int err = replay_new(&played->replay, played->sources, path, &handler);
    if (err)
        return err;
    played->replay->trial = trial;
    err = replay_play(played->replay, NULL, NULL);
    replay_free(&played->replay);
    return err;
}

static size_t count_missing(const struct table *ids, const struct table *from)
{
    size_t missing = 0;
    table_each(entry, ids)
        missing += !table_peek(from, TEXT_KEY((const char *)table_key(entry)));
    return missing;
}

/* A rule file that quiets the wanted alert, and how many other alerts it quiets and raises. */
struct choice {
    const char *file;
    size_t quieted;
    size_t raised;
    bool is_home;
};

/*
 * Prefers the file that raises fewer new alerts, since a new alert is often the old one under
 * another id. Between equals, prefers the file that quiets fewer other alerts.
 */
static bool is_better(struct choice choice, struct choice than)
{
    if (!than.file || choice.raised != than.raised)
        return !than.file || choice.raised < than.raised;
    return choice.quieted < than.quieted;
}

static void ignore_line(_unused_ enum log_level level, _unused_ const char *line,
                        _unused_ void *context)
{
}

/* Whether the trial raised a new alert with the same subject as the one that it quieted. */
static bool has_come_back(const struct playthrough *original, const struct playthrough *tried)
{
    const char *subject = table_peek(original->ids, TEXT_KEY(original->wanted));
    table_each(entry, tried->ids) {
        if (text_equal(table_value(entry), subject) &&
            !table_peek(original->ids, TEXT_KEY((const char *)table_key(entry))))
            return true;
    }
    return false;
}

static struct choice choose_among(const struct playthrough *original, const char *path,
                                  const struct strings *files)
{
    struct choice best = {0};
    bool is_home = files == &original->remedies.homes;
    array_each(file, files) {
        _cleanup_(playthrough_free) struct playthrough tried = {.sources = original->sources};
        if (play(&tried, path, *file) || table_peek(tried.ids, TEXT_KEY(original->wanted)) ||
            (is_home && has_come_back(original, &tried)))
            continue;
        struct choice choice = {*file, count_missing(original->ids, tried.ids) - 1,
                                count_missing(tried.ids, original->ids), is_home};
        if (is_better(choice, best))
            best = choice;
        if (!best.quieted && !best.raised)
            break;
    }
    return best;
}

/* Homes are tried before exceptions, since a home also says where the secret does not belong. */
static struct choice choose(const struct playthrough *original, const char *path)
{
    /* The first replay has logged any warnings about the trace, so the trials log nothing. */
    log_set_sink(ignore_line, NULL);
    struct choice best = choose_among(original, path, &original->remedies.homes);
    if (!best.file)
        best = choose_among(original, path, &original->remedies.exceptions);
    log_set_sink(NULL, NULL);
    return best;
}

static int print_choice(struct choice choice)
{
    fputs("\nIf this is no leak, save the following and add it with --rules. In this trace it "
          "quiets\n",
          stderr);
    if (choice.quieted)
        fprintf(stderr, "this alert, and %zu more %s", choice.quieted,
                choice.is_home ? "that the same home ends" : "that no rule can tell from it");
    else
        fputs("this alert and no other", stderr);
    if (choice.raised)
        fprintf(stderr, "; %zu %s would be raised", choice.raised,
                choice.is_home ? "where the secret went elsewhere" : "that this one stood for");
    fputs(".\n\n", stderr);
    if (puts(choice.file) == EOF || fflush(stdout))
        return log_errno(errno, "cannot write the rule file");
    return 0;
}

static int explain(struct watch_config *config, int count, char **operands)
{
    if (count != 2)
        return log_error(EINVAL, "explain takes a trace and an alert's event.id; see "
                                 "'credtrace explain --help'");
    const char *path = operands[0];
    struct stat status;
    if (text_equal(path, "-") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return log_error(ESPIPE, "explain reads the trace more than once, so it needs a file");

    _cleanup_(playthrough_free) struct playthrough original = {&config->rules,
                                                               .wanted = operands[1]};
    int err = play(&original, path, NULL);
    if (err)
        return err;
    if (!original.explanation.len)
        return log_error(ENOENT,
                         "no alert of the %zu in %s has that id; 'credtrace replay --json - "
                         "TRACE' gives each one's event.id",
                         table_count(original.ids), path);

    fputs(original.explanation.data, stderr);
    struct choice choice = choose(&original, path);
    return choice.file ? print_choice(choice)
                       : log_error(EINVAL, "no home or exception was found that quiets this alert");
}

const struct command explain_command = {
    .name = "explain",
    .operands = "TRACE EVENT_ID",
    .summary = "say why an alert fired, and what would quiet it",
    .description =
        "Says on standard error why the alert with this event.id fired. Prints on standard output "
        "a rule file that would quiet it: a home if one would, and otherwise the narrowest "
        "exception. Each candidate is "
        "tried on the trace, and the text says whether any other alert would change.",
    .examples = {{"Keep the rule file", "credtrace explain build.trace.gz 5f0c2a9e41d7b3860c11aa42 "
                                        "> quiet.json"}},
    .options = {rule_options},
    .run = explain,
};
