#include "observe/tasks/ci_steps.h"

#include <ctype.h>

#include "base/log.h"
#include "base/text.h"
#include "observe/common/paths.h"
#include "observe/credentials/credentials.h"
#include "observe/sandboxes/setup.h"
#include "system/untrusted.h"

#define COMMAND_FILE_MAX ((size_t)16 << 20)
#define VALUES_MAX 262144
#define RUNNING_MAX 1024

/*
 * A file of NAME=value lines that a step may write, and the runner reads once the step has exited.
 */
struct command_file {
    char *path;
    struct process_id step;
    uint64_t ended; /* when its step exited, or 0 */
};

struct ci_steps {
    struct environments *environments;
    ARRAY(struct command_file) files; /* those that are yet to be read for the last time */
    struct table *written;            /* a hash of each value that was in one */
    char *folder;                     /* of the first */
    bool lost_track;                  /* any variable may come from watched code */
};

struct ci_steps *ci_steps_new(struct environments *environments)
{
    struct ci_steps *steps = xalloc(sizeof(*steps));
    steps->environments = environments;
    steps->written = table_new(VALUES_MAX, NULL);
    return steps;
}

void ci_steps_free(struct ci_steps **steps)
{
    struct ci_steps *taken = take_ptr(*steps);
    if (!taken)
        return;
    array_each(file, &taken->files)
        free(file->path);
    array_free(&taken->files);
    table_free(&taken->written);
    free(taken->folder);
    free(taken);
}

static void lose_track(struct ci_steps *steps, const char *cause)
{
    if (!steps->lost_track)
        log_warning("from here on, the steps' variables give no homes: %s", cause);
    steps->lost_track = true;
}

static uint64_t hash_value(const char *value)
{
    _cleanup_(buffer_free) struct buffer plain = {0};
    for (; *value; value++) {
        if (!isspace((unsigned char)*value))
            buffer_add_char(&plain, (char)tolower((unsigned char)*value));
    }
    return keyed_hash(buffer_text(&plain), plain.len);
}

static void note_value(struct ci_steps *steps, const char *value)
{
    uint64_t hash = hash_value(value);
    table_put(steps->written, KEY(hash), steps);
}

static bool was_written(const struct ci_steps *steps, const char *value)
{
    uint64_t hash = hash_value(value);
    return table_peek(steps->written, KEY(hash));
}

/* A value follows "NAME=", or has a line to itself after "NAME<<END". */
static void note_values(struct ci_steps *steps, struct buffer *text)
{
    for (char *rest = text->data, *line; (line = strsep(&rest, "\n"));) {
        note_value(steps, line);
        if (strchr(line, '='))
            note_value(steps, strchr(line, '=') + 1);
    }
    if (table_evictions(steps->written))
        lose_track(steps, "the steps have passed on too many values");
}

/* A step in a container knows the runner's folder by another path. */
static int open_command_file(struct ci_steps *steps, const struct actor *actor, const char *path)
{
    _cleanup_close_ int found = untrusted_open_path((pid_t)actor->id.pid, path);
    if (found < 0) {
        _cleanup_free_ char *beside = xformat("%s%s", steps->folder, path_basename(path));
        found = untrusted_open_path((pid_t)actor->id.pid, beside);
    }
    return found < 0 ? found : untrusted_reopen(found);
}

/* If the file has changed since its step's end, the runner may have read something else. */
static void read_command_file(struct ci_steps *steps, const struct actor *actor,
                              const struct command_file *file)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    _cleanup_close_ int fd = open_command_file(steps, actor, file->path);
    if (fd < 0 || buffer_read_fd(&text, fd, COMMAND_FILE_MAX))
        lose_track(steps, "a step's $GITHUB_ENV, $GITHUB_OUTPUT or $GITHUB_STATE cannot be read");
    else if (file->ended && !file_is_older_than(fd, file->ended))
        lose_track(steps, "a step's $GITHUB_ENV, $GITHUB_OUTPUT or $GITHUB_STATE changed after "
                          "the step had ended");
    else if (memchr(buffer_text(&text), '\0', text.len))
        lose_track(steps, "a step's $GITHUB_ENV, $GITHUB_OUTPUT or $GITHUB_STATE is not text");
    else
        note_values(steps, &text);
}

static void read_command_files(struct ci_steps *steps, const struct actor *actor)
{
    for (size_t i = steps->files.count; i--;) {
        struct command_file *file = &steps->files.items[i];
        read_command_file(steps, actor, file);
        if (file->ended) {
            free(file->path);
            array_remove(&steps->files, i);
        }
    }
}

static void follow_command_files(struct ci_steps *steps, const struct actor *actor,
                                 const char *environment, size_t len)
{
    const struct rules *rules = actor->shared->rules;
    array_each(name, &rules->lists[LIST_STEP_FILE_VARIABLES].texts) {
        const char *path = variables_get(environment, len, *name);
        if (!path || !*path)
            continue;
        steps->folder = steps->folder ?: xmemdup(path, path_basename(path) - path);
        *array_push(&steps->files) = (struct command_file){xstrdup(path), actor->id, 0};
    }
    if (steps->files.count > RUNNING_MAX)
        lose_track(steps, "too many steps run at once");
    /* These let a step set variables by printing "::set-env", which leaves no file to read. */
    array_each(name, &rules->lists[LIST_PRINTED_COMMAND_VARIABLES].texts) {
        _cleanup_free_ char *cause = xformat("%s is set", *name);
        if (variables_get(environment, len, *name))
            lose_track(steps, cause);
    }
}

/* The runner re-encodes other characters, so a value with one might not equal what a step wrote. */
static bool is_printable_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/*
 * Whether no step can have chosen the variable's value, or a host in it: a workflow can build a URL
 * around a step's output.
 */
static bool comes_from_runner(const struct ci_steps *steps, const char *variable)
{
    const char *value = strchr(variable, '=');
    if (!value || !is_printable_ascii(variable) || was_written(steps, value + 1))
        return false;
    _cleanup_(setting_free) struct setting setting = {0};
    setting_read_hosts(&setting, value + 1);
    array_each(host, &setting.hosts) {
        if (was_written(steps, *host))
            return false;
    }
    return true;
}

static void configure(struct ci_steps *steps, const struct actor *actor,
                      const struct buffer *variables, const char *directory)
{
    struct observed_sandbox *sandbox = actor->sandbox;
    const char *text = buffer_text(variables);
    sandbox_set_up_step(actor, text, variables->len);
    credentials_renew_homes(actor);

    /* A new epoch, since a variable that is known already may have new neighbours. */
    sandbox_begin_epoch(sandbox);
    sandbox_set_sealed(sandbox, false);
    _unused_ _cleanup_(environment_free) struct environment *learned =
        environments_learn(steps->environments, actor, text, variables->len, directory);
    sandbox_set_sealed(sandbox, true);
}

void ci_steps_begin(struct ci_steps *steps, const struct actor *actor, const char *environment,
                    size_t len, const char *directory)
{
    if (!steps->lost_track)
        read_command_files(steps, actor);

    _cleanup_(buffer_free) struct buffer variables = {0};
    for (const char *at = environment; at < environment + len; at += strlen(at) + 1) {
        if (!steps->lost_track && comes_from_runner(steps, at))
            buffer_add(&variables, at, strlen(at) + 1);
    }
    configure(steps, actor, &variables, directory);
    if (!steps->lost_track)
        follow_command_files(steps, actor, environment, len);
}

void ci_steps_on_exit(struct ci_steps *steps, const struct actor *actor)
{
    array_each(file, &steps->files) {
        if (file->step.pid == actor->id.pid && file->step.start == actor->id.start)
            file->ended = actor->shared->clock.now;
    }
}
