/*
 * record_events SENSOR [path=PATTERN | variable=NAME | secret=VALUE | replies=PORT]...
 *
 * SENSOR is "preload", or the eBPF sensor's hooks: "tracepoints" or "functions".
 *
 * Runs commands under a sensor and prints their events, one JSON object a line. Each line of input
 * is a directory and a command, separated by tabs. The command's output goes to the file "output"
 * in that directory. {"status": N} follows its last event.
 *
 * A command may stop itself with SIGSTOP. It is continued once all its events so far have been
 * handled, and {"paused": true} marks that place.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "own_code.h"
#include "secrets/matcher.h"
#include "sensor/loader.h"

#define ARGS_MAX 16

static struct inspector *inspector;
static struct sensor *sensor;
static struct matcher *matcher;
static struct strings environment;

static void add_interest(char *setting)
{
    const char *name = strsep(&setting, "=");
    struct address loopback = address_from_v4("\x7f\0\0\x01");
    if (text_equal(name, "path"))
        sensor->interest->watch_path(sensor, setting);
    else if (text_equal(name, "variable"))
        sensor->interest->watch_variable(sensor, setting);
    else if (text_equal(name, "replies"))
        sensor->interest->watch_replies(sensor, &loopback, strtoul(setting, NULL, 10));
    else
        matcher_add(matcher, setting, strlen(setting), setting);
}

static void on_inspector_death(const char *how, _unused_ void *context)
{
    printf("{\"lost\":\"%s\"}\n", how);
}

static int start_sensor(const char *name, char **interests)
{
    const struct sensor_options options = {
        .scope = SCOPE_CHILDREN,
        .hooks = text_equal(name, "functions") ? HOOKS_FUNCTIONS : HOOKS_TRACEPOINTS,
        .parent = getpid(),
        .inspector = inspector};
    int err = text_equal(name, "preload") ? preload_sensor_new(&sensor, &options)
                                          : ebpf_sensor_new(&sensor, &options);
    if (!err)
        err = sensor->source->open(sensor);
    if (err)
        return err;
    matcher = matcher_new(sensor->filter);
    for (; *interests; interests++)
        add_interest(*interests);
    sensor->loader->prepare(sensor, &environment);
    return sensor->loader->attach(sensor);
}

static void print_number(const char *name, unsigned long long number)
{
    printf("\"%s\":%llu,", name, number);
}

#define PRINT(object, field) print_number(#field, (object)->field)

static void print_hex(const char *name, const void *bytes, size_t len)
{
    printf("\"%s\":\"", name);
    for (const u8 *at = bytes; len--; at++) {
        putchar_unlocked("0123456789abcdef"[*at >> 4]);
        putchar_unlocked("0123456789abcdef"[*at & 15]);
    }
    fputs("\",", stdout);
}

static void print_process(const struct process_event *process)
{
    PRINT(process, parent_pid);
    PRINT(process, parent_start);
    PRINT(process, args_size);
    PRINT(process, total_size);
    PRINT(process, status);
}

static void print_file(const struct file_event *file)
{
    print_hex("id", &file->id, sizeof(file->id));
    PRINT(file, offset);
    PRINT(file, size);
    PRINT(file, source);
    PRINT(file, target_pid);
    PRINT(file, error);
}

static void print_write(const struct write_event *write)
{
    const struct channel *channel = &write->channel;
    print_hex("id", &channel->id, sizeof(channel->id));
    print_hex("address", channel->peer.address, sizeof(channel->peer.address));
    PRINT(&channel->peer, port);
    PRINT(&channel->id, inode);
    PRINT(channel, inbox);
    PRINT(channel, local_port);
    PRINT(channel, kind);
    PRINT(write, offset);
    PRINT(write, length);
    PRINT(write, session);
    PRINT(write, context);
    PRINT(write, error);
}

static void print_event(const struct event *event)
{
    putchar('{');
    if (event->type <= EVENT_EXIT)
        print_process(&event->process);
    else if (event->type <= EVENT_LINK)
        print_file(&event->file);
    else if (event->type == EVENT_BLIND)
        PRINT(event, blind_spot);
    else
        print_write(&event->write);
    print_hex("text", event + 1, event->text_size);
    print_hex("data", event_data(event), event->data_size);
    PRINT(event, pid);
    PRINT(event, start);
    PRINT(event, mark);
    PRINT(event, flags);
    printf("\"type\":%u}\n", event->type);
}

/* Asks for a program's inputs where the analyser would. */
static void on_event(const struct event *event, _unused_ void *context)
{
    print_event(event);
    if (event->type == EVENT_EXEC && runs_own_code(event_text(event, 0)))
        sensor->interest->watch_inputs(sensor, event);
    if (event->type == EVENT_EXEC && encrypts_by_design(event_text(event, 0)))
        sensor->interest->copy_inputs(sensor, event);
}

static void on_loss(const char *cause, _unused_ uint64_t count, _unused_ void *context)
{
    printf("{\"lost\":\"%s\"}\n", cause);
}

static void drain(void)
{
    while (sensor->source->drain(sensor, on_event, NULL) > 0)
        continue;
    inspector_wait(inspector);
}

static _Noreturn void execute(char *request)
{
    char *args[ARGS_MAX + 1] = {0};
    const char *directory = strsep(&request, "\t"), *launcher = NULL;
    for (size_t i = 0; i < ARGS_MAX; i++)
        args[i] = strsep(&request, "\t");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (chdir(directory) || !args[0] || !freopen("/dev/null", "r", stdin) ||
        !freopen("output", "w", stdout) || dup2(STDOUT_FILENO, STDERR_FILENO) < 0 ||
        sensor->loader->enter(sensor, args[0], &launcher))
        _exit(EXIT_TROUBLE);
    *array_push(&environment) = NULL;
    execve(args[0], args, environment.items);
    _exit(EXIT_TROUBLE);
}

/* Returns the wait status. */
static int watch(pid_t child)
{
    for (;;) {
        int status = 0;
        pid_t changed = waitpid(child, &status, WNOHANG | WUNTRACED);
        drain();
        if (!changed) {
            poll(&(struct pollfd){.fd = sensor->fd, .events = POLLIN}, 1, 2);
        } else if (changed == child && WIFSTOPPED(status)) {
            puts("{\"paused\":true}");
            kill(child, SIGCONT);
        } else {
            return changed == child ? status : -1;
        }
    }
}

static void run(char *request)
{
    pid_t child = fork();
    if (!child)
        execute(request);
    int status = child < 0 ? -1 : watch(child);
    sensor->source->finish(sensor);
    drain();
    sensor->loader->maintain(sensor);
    sensor->source->report_losses(sensor, on_loss, NULL);
    printf("{\"status\":%d}\n", status);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    inspector_serve_if_asked();
    for (char **entry = environ; *entry; entry++)
        strings_add(&environment, *entry);
    int err = argc < 2 || inspector_new(&inspector, on_inspector_death, NULL) ||
              start_sensor(argv[1], argv + 2);
    for (char line[PATH_MAX]; !err && fgets(line, sizeof(line), stdin);) {
        line[strcspn(line, "\n")] = '\0';
        run(line);
    }
    matcher_free(&matcher);
    sensor_free(&sensor);
    inspector_free(&inspector);
    strings_free(&environment);
    return err ? EXIT_TROUBLE : 0;
}
