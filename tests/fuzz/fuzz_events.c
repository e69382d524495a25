/*
 * The input is a sequence of well-formed events, which go through the observer and the engine. One
 * secret is planted in the first process's environment, and no fact may hold its value.
 *
 * The first byte has the options. Each line after it is one event: a letter for what happens, a
 * byte each for the process, the channel and the flags, and then the event's text and data.
 */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "engine/engine.h"
#include "facts/codec.h"
#include "observe/observer.h"
#include "sensor/loader.h"
#include "support.h"

/* Made of two parts, so that no scanner takes this file for a leak. */
#define SECRET_RANDOM "Kq7Zr2Xw9Lp4Vn8Tb3Yc6Hd1Jf5Gm0Sa2Ue9"
#define SECRET \
    "gh"       \
    "p_" SECRET_RANDOM
#define FIRST_VARIABLES "HOME=/fuzz/home\0GITHUB_TOKEN=" SECRET "\0"

#define PROCESSES 4
#define CHANNELS 8
#define FIRST_PID 5000000 /* no kernel gives out a pid this high */
#define STEP_HEADER 4

enum event_fuzz_option {
    FUZZ_MONITOR = 1 << 0,
    FUZZ_RUNNER = 1 << 1,
    FUZZ_MASKS = 1 << 2,
};

struct event_fuzz {
    struct observer *observer;
    struct engine *engine;
    uint64_t boottime;
    uint64_t last_fact_time;
    uint64_t starts[PROCESSES];
    uint64_t offsets[CHANNELS][2]; /* of the socket's bytes, and of the plaintext */
};

/* One line of the input. */
struct fuzz_step {
    char action;
    unsigned process, channel, flags;
    struct buffer text, data;
};

/* The linker puts these in place of the observer's ways to this machine: see CMakeLists.txt. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-unused-parameters) */
#define REPLACE(type, name, parameters) \
    type __wrap_##name parameters;      \
    type __wrap_##name parameters
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int open_made_up(const char *path)
{
    static const char *const files[][2] = {
        {"/etc/resolv.conf", "nameserver 203.0.113.7\nsearch corp.test\n"},
        {"/etc/hosts", "203.0.113.7 api.github.com\n"},
        {"/.netrc", "machine api.github.com login dev password " SECRET "\n"},
        {"/notes", "The token is " SECRET ".\n"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        if (text_ends_with(path, files[i][0]))
            return fuzz_file(files[i][1], strlen(files[i][1]));
    }
    return -ENOENT;
}

/* clang-format off */
REPLACE(int, untrusted_open_path, (pid_t pid, const char *path)) { return open_made_up(path); }
REPLACE(int, sensor_open_file, (void *sensor, pid_t pid, const char *path, const void *id))
    { return open_made_up(path); }
REPLACE(int, untrusted_reopen, (int fd)) { return dup(fd); }
REPLACE(int, untrusted_open_entry, (pid_t pid, const char *path)) { return -ENOENT; }
REPLACE(int, untrusted_open_host_entry, (const char *path)) { return -ENOENT; }
REPLACE(char *, untrusted_resolved_path, (int fd)) { return NULL; }
REPLACE(int, user_files_open, (uint64_t user, const char *path)) { return -ENOENT; }
REPLACE(int, proc_read, (pid_t pid, const char *file, void *out, size_t limit)) { return -ESRCH; }
REPLACE(char *, proc_link, (pid_t pid, const char *name)) { return NULL; }
REPLACE(bool, proc_stat, (pid_t pid, void *out)) { return false; }
REPLACE(uint64_t, cgroup_id_of_process, (pid_t pid)) { return 0; }
REPLACE(bool, cgroup_path_is_populated, (const char *path))
    { return text_equal(path, "/fuzz-1"); }
REPLACE(int, gethostname, (char *name, size_t len)) { return -1; }

static int identify(struct sensor *sensor, int fd, struct channel_id *id)
    { *id = (struct channel_id){.inode = 1}; return 0; }
static char *cgroup_path(struct sensor *sensor, uint64_t id)
    { return xformat("/fuzz-%u", (unsigned)id); }
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-unused-parameters) */

static void on_alert(const struct alert *alert, _unused_ void *context)
{
    fuzz_touch(alert, sizeof(*alert));
}

static void on_fact(const struct fact *fact, void *context)
{
    struct event_fuzz *fuzz = context;
    _cleanup_(buffer_free) struct buffer line = {0};
    fact_encode_line(&line, fact);
    require(!strcasestr(buffer_text(&line), SECRET_RANDOM));
    require(fact->time >= fuzz->last_fact_time);
    fuzz->last_fact_time = fact->time;
    if (fact->type == FACT_SEND)
        engine_send_is_leak(fuzz->engine, fact);
    engine_feed(fuzz->engine, fact);
}

static void feed(struct event_fuzz *fuzz, const struct fuzz_step *step, struct event event)
{
    event.time = fuzz->boottime += MILLISECOND;
    event.pid = FIRST_PID + step->process;
    event.start = fuzz->starts[step->process];
    event.cgroup = 1 + step->process / 2;
    event.uid = 1000;
    event.mark = step->flags & 1;
    event.text_size = step->text.len ? step->text.len + 1 : 0;
    event.data_size = step->data.len;

    _cleanup_(buffer_free) struct buffer record = {0};
    buffer_add(&record, &event, sizeof(event));
    buffer_add(&record, buffer_text(&step->text), event.text_size);
    buffer_add(&record, step->data.data, step->data.len);
    /* A copy of its exact size lets the sanitizer see a read past the end. */
    _cleanup_free_ struct event *exact = memcpy(xalloc(record.len), record.data, record.len);
    observer_handle(fuzz->observer, exact);
}

static struct channel channel_of(const struct fuzz_step *step)
{
    static const uint16_t kinds_and_ports[CHANNELS][2] = {
        {CHANNEL_TCP, 80}, {CHANNEL_TCP, 443}, {CHANNEL_UDP, 53}, {CHANNEL_TCP, 53},
        {CHANNEL_UNIX},    {CHANNEL_PIPE},     {CHANNEL_FILE},    {CHANNEL_OUTPUT},
    };
    return (struct channel){
        .id.inode = 1 + step->channel,
        .kind = kinds_and_ports[step->channel][0],
        .peer = {.address = {[10] = 0xff, 0xff, 203, 0, 113, 7},
                 .port = kinds_and_ports[step->channel][1]},
    };
}

/* For every event that has a struct write_event. */
static struct event channel_event(const struct fuzz_step *step, enum event_type type)
{
    struct event event = {.type = type};
    event.write = (struct write_event){
        .channel = channel_of(step), .length = step->data.len, .frame_at = NO_FRAME};
    if (step->flags & 2) {
        event.flags |= EVENT_PEER_WATCHED;
        event.write.channel.peer_cgroup = 1;
        event.write.channel.inbox = 1 + (step->channel ^ 1);
    }
    event.flags |= step->flags & 4 ? EVENT_ACCEPTED : 0;
    event.flags |= step->flags & 64 ? EVENT_OPAQUE | EVENT_TRUNCATED : 0;
    event.flags |= step->flags & 128 ? EVENT_UNCOPIED : 0;
    return event;
}

/*
 * 'w' is a write, 'p' TLS plaintext without its socket, 'P' with it, and 's' that socket's write.
 */
static void feed_write(struct event_fuzz *fuzz, const struct fuzz_step *step)
{
    struct event event = channel_event(step, EVENT_WRITE);
    bool is_plaintext = step->action == 'p' || step->action == 'P';
    uint64_t *offset = &fuzz->offsets[step->channel][is_plaintext];
    event.flags |= is_plaintext ? EVENT_PLAINTEXT : 0;
    event.write.session = step->action == 'w' ? 0 : 1 + step->channel / 2;
    event.write.offset = *offset;
    if (step->action == 'p')
        event.write.channel = (struct channel){0};
    if (!(step->flags & 8)) /* else it will be tried again */
        *offset += step->data.len;
    feed(fuzz, step, event);
}

/* The data are the arguments, two NULs, and the variables. */
static void feed_exec(struct event_fuzz *fuzz, const struct fuzz_step *step)
{
    const char *data = buffer_text(&step->data), *gap = memmem(data, step->data.len, "\0\0", 2);
    struct process_event exec = {.parent_pid = FIRST_PID,
                                 .parent_start = fuzz->starts[0],
                                 .args_size = gap ? (size_t)(gap + 2 - data) : step->data.len,
                                 .total_size = step->data.len};
    struct fuzz_step part = {.process = step->process, .data = step->data};
    feed(fuzz, &part, (struct event){.type = EVENT_ARGS});
    part = (struct fuzz_step){.process = step->process, .flags = step->flags, .text = step->text};
    uint16_t flags = (step->flags & 2 ? EVENT_ROOT : 0) | (step->flags & 4 ? EVENT_FRESH : 0);
    feed(fuzz, &part, (struct event){.type = EVENT_EXEC, .flags = flags, .process = exec});
}

static void feed_file(struct event_fuzz *fuzz, const struct fuzz_step *step, enum event_type type)
{
    struct file_event file = {
        .id.inode = 1 + step->channel,
        .offset = step->flags & 2,
        .size = step->data.len + (step->flags & 4),
        .source = step->action == 'E' ? SOURCE_ENVIRON + !!(step->flags & 8) : SOURCE_FILE,
        .target_pid = FIRST_PID + step->channel,
        .error = type == EVENT_OPEN && step->flags & 8 ? ENOENT : 0,
    };
    feed(fuzz, step, (struct event){.type = type, .file = file});
}

static void take_step(struct event_fuzz *fuzz, const struct fuzz_step *step)
{
    static const char letters[] = "cdktzbiaqng";
    static const enum event_type types[] = {EVENT_CONNECT, EVENT_RESULT, EVENT_COPY,  EVENT_TAKE,
                                            EVENT_RESET,   EVENT_BLOCK,  EVENT_INPUT, EVENT_REPLY,
                                            EVENT_LOOKUP,  EVENT_NAME,   EVENT_GETENV};
    char action = step->action ?: ' ';
    unsigned parent = step->channel % PROCESSES;
    if (strchr(letters, action)) {
        feed(fuzz, step, channel_event(step, types[strchr(letters, action) - letters]));
    } else if (strchr("wpPs", action)) {
        feed_write(fuzz, step);
    } else if (strchr("orEl", action)) {
        feed_file(fuzz, step, action == 'o' ? EVENT_OPEN : action == 'l' ? EVENT_LINK : EVENT_READ);
    } else if (action == 'e') {
        feed_exec(fuzz, step);
    } else if (action == 'f' && parent != step->process) {
        fuzz->starts[step->process]++;
        struct process_event fork = {.parent_pid = FIRST_PID + parent,
                                     .parent_start = fuzz->starts[parent]};
        feed(fuzz, step, (struct event){.type = EVENT_FORK, .process = fork});
    } else if (action == 'x') {
        feed(fuzz, step, (struct event){.type = EVENT_EXIT});
        fuzz->starts[step->process]++;
    } else if (action == 'T') {
        fuzz->boottime += (100 * MILLISECOND) << (2 * step->channel);
        engine_advance(fuzz->engine, observer_tick(fuzz->observer, fuzz->boottime));
    }
}

/*
 * '$' stands for the secret, '|' for NUL and '~' for CRLF. A tab ends the text; the rest is data.
 */
static void parse_step(struct fuzz_step *step, const uint8_t *line, size_t len)
{
    *step = (struct fuzz_step){
        (char)line[0], line[1] % PROCESSES, line[2] % CHANNELS, line[3] ^ '0', {0}, {0}};
    struct buffer *out =
        memchr(line + STEP_HEADER, '\t', len - STEP_HEADER) ? &step->text : &step->data;
    for (size_t i = STEP_HEADER; i < len; i++) {
        if (line[i] == '\t' && out == &step->text)
            out = &step->data;
        else if (line[i] == '$' || line[i] == '~')
            buffer_add_text(out, line[i] == '$' ? SECRET : "\r\n");
        else
            buffer_add_char(out, (char)(line[i] == '|' ? '\0' : line[i]));
    }
    buffer_truncate(&step->text, 2 * (size_t)PATH_MAX);
}

static void take_steps(struct event_fuzz *fuzz, const uint8_t *at, const uint8_t *end)
{
    for (size_t len; at < end; at += len + 1) {
        len = ((const uint8_t *)memchr(at, '\n', end - at) ?: end) - at;
        if (len < STEP_HEADER)
            continue;
        struct fuzz_step step;
        parse_step(&step, at, len);
        take_step(fuzz, &step);
        buffer_free(&step.text);
        buffer_free(&step.data);
    }
}

/* The vault keeps a secret only while a sandbox holds it, so this process's sandbox never ends. */
static void plant_secret(struct event_fuzz *fuzz)
{
    static char text[] = "/usr/bin/python3\0/fuzz", data[] = "python3\0\0" FIRST_VARIABLES;
    struct fuzz_step step = {.text = {.data = text, .len = sizeof(text) - 1},
                             .data = {.data = data, .len = sizeof(data) - 1}};
    feed_exec(fuzz, &step);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    static const uint8_t key[FINGERPRINT_KEY_SIZE];
    if (!len)
        return 0;
    _cleanup_(sensor_free) struct sensor *sensor = idle_sensor_new();
    struct source_ops source = *sensor->source;
    source.identify = identify;
    source.cgroup_path = cgroup_path;
    sensor->source = &source;
    struct event_fuzz fuzz = {.boottime = clock_read(CLOCK_BOOTTIME)};
    struct observer_options options = {
        .rules = fuzz_rules(),
        .sensor = sensor,
        .fingerprint_key = key,
        .sandbox = data[0] & FUZZ_MONITOR ? NULL : "fuzz",
        .has_runner = data[0] & FUZZ_RUNNER,
        .masks_output = data[0] & FUZZ_MASKS,
        .handler = on_fact,
        .context = &fuzz,
    };
    fuzz.engine = engine_new(options.rules, &(struct engine_handler){.alert = on_alert});
    require(observer_new(&fuzz.observer, &options) == 0);
    plant_secret(&fuzz);
    take_steps(&fuzz, data + 1, data + len);
    observer_finish(fuzz.observer);
    engine_feed(fuzz.engine, &(struct fact){.type = FACT_END, .time = fuzz.last_fact_time});
    observer_free(&fuzz.observer);
    engine_free(&fuzz.engine);
    return 0;
}
