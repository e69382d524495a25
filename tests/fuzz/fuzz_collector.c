/*
 * The input is a sequence of steps: datagrams from several senders to the preload collector, exits
 * and sweeps. Every event that comes out must be well formed.
 *
 * Nothing here can reach the machine. Every pid is larger than Linux allows, every path leads
 * through /dev/null or such a pid, and kill() is replaced.
 */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "secrets/matcher.h"
#include "sensor/preload/collector.h"
#include "support.h"

#define FIRST_PID 5000000
#define PIDS 16
#define TOKEN 0x1234567890abcdefULL
#define TABLE_LIMIT 8 /* so that short inputs reach evictions */
#define SECRET "Zq3vX8mK1pLw7RtY5nBc9HdF"
#define METADATA_PORT 8169
#define PICK(choices, byte) (choices)[(byte) % ARRAY_SIZE(choices)]

enum fuzz_action {
    ACTION_SWEEP = MESSAGE_TYPES, /* the actions before it send a message of that type */
    ACTION_TOGGLE_LIFE,
    ACTION_TRIP,
    ACTION_SET_REACTIONS,
    ACTIONS,
};

/* What the handler does with an event, as the analyser might. */
enum fuzz_reaction {
    REACT_UNMARK_PROCESS = 1 << 0,
    REACT_UNMARK_CHANNEL = 1 << 1,
    REACT_WATCH_FILE = 1 << 2,
    REACT_IGNORE_FILE = 1 << 3,
};

enum fuzz_quirk {
    QUIRK_WRONG_TOKEN = 1 << 0,
    QUIRK_NO_SENDER = 1 << 1,
    QUIRK_OTHER_NAMESPACE = 1 << 2,
    QUIRK_CUT_SHORT = 1 << 3,
    QUIRK_DATAGRAM = 1 << 4,
    QUIRK_SECRET = 1 << 5, /* the data ends with the secret */
};

/* Most fields pick from a table, so that steps often name the same things. data_len bytes follow.
 */
struct fuzz_step {
    u8 action, sender, other_pid, flags, quirks;
    u8 kind, inode, size, local, peer;
    u8 value, offset, length, session;
    u8 text_count, texts[2], data_len;
};

static const u64 numbers[] = {
    0, 1, 2, 3, 5, 16, 53, 128, 255, 4096, 1 << 20, UINT32_MAX, (1ULL << 62) - 1, UINT64_MAX};
static const u16 ports[] = {0, DNS_PORT, 443, METADATA_PORT, 40000};
static const u8 addresses[][16] = {{[10] = 0xff, 0xff, 127, 0, 0, 1}, {0}, {0x20, 1, 0xd, 0xb8}};
static const char *const texts[] = {"",
                                    "/dev/null/notes",
                                    "/dev/null/.netrc",
                                    "/dev/null/\xff\x1b[m",
                                    "/proc/5000001/environ",
                                    "/proc/5000002/task/5000003/mem",
                                    "/proc/5000001/",
                                    "/dev/null/proc/"};

static bool exited[PIDS];
static unsigned reactions;

static bool is_fake(u32 pid)
{
    return pid >= FIRST_PID && pid <= FIRST_PID + PIDS;
}

/* The collector asks by this whether a process is alive. */
int kill(pid_t pid, int sig)
{
    require(is_fake(pid) && !sig);
    errno = ESRCH;
    return exited[(pid - FIRST_PID) % PIDS] ? -1 : 0;
}

static void check_channel_event(const struct event *event)
{
    const struct write_event *write = &event->write;
    const struct channel *channel = &write->channel;
    bool plaintext = event->flags & EVENT_PLAINTEXT;
    require(channel->kind <= CHANNEL_OUTPUT && (channel->kind != CHANNEL_NONE || plaintext));
    require(!plaintext || (event->type == EVENT_WRITE && write->session));
    require(!channel->inbox || kind_is_socket(channel->kind));
    require(!(event->flags & (EVENT_ACCEPTED | EVENT_OPAQUE)) || channel->kind == CHANNEL_TCP);
    require(!(event->flags & EVENT_PEER_WATCHED) || channel->inbox || event->type == EVENT_REPLY);
    require(write->context <= MIN(event->data_size, EVENT_CONTEXT_MAX));
    require(write->error >= 0 && write->offset + write->length >= write->offset);
    require(event->type != EVENT_TAKE || event->mark);
    if (event->type != EVENT_WRITE)
        return;
    require(event->data_size - write->context <= write->length && write->context <= write->offset);
    require(!(event->flags & EVENT_UNCOPIED) || !event->data_size);
}

static void check_event(const struct event *event)
{
    const char *text = (const char *)(event + 1);
    require(event->type < EVENT_TYPES && is_fake(event->pid) && event->key == event->pid);
    require(!event->text_size || !text[event->text_size - 1]);
    require(event->data_size <= EVENT_CONTEXT_MAX + MESSAGE_DATA_MAX);
    fuzz_touch(event, sizeof(*event) + event->text_size + event->data_size);

    switch (event->type) {
    case EVENT_FORK:
    case EVENT_EXEC:
        require(is_fake(event->process.parent_pid));
        require(event->process.args_size <= event->process.total_size);
        break;
    case EVENT_READ:
        require(event->mark && event->file.source <= SOURCE_MEMORY);
        require(!event->file.target_pid || is_fake(event->file.target_pid));
        require(event->file.source != SOURCE_MEMORY || !event->data_size);
        break;
    case EVENT_NAME:
        require(event->data_size % 16 == 0);
        break;
    case EVENT_BLIND:
        require(event->blind_spot <= BLIND_MEMORY_WRITE);
        break;
    case EVENT_WRITE ... EVENT_REPLY:
    case EVENT_INPUT:
        check_channel_event(event);
        break;
    default:
        break;
    }
}

static void on_event(const struct event *event, void *context)
{
    struct sensor *sensor = context;
    check_event(event);
    if (reactions & REACT_UNMARK_PROCESS)
        sensor->interest->unmark_process(sensor, event);
    if (reactions & REACT_UNMARK_CHANNEL && event->type == EVENT_WRITE)
        sensor->interest->unmark_channel(sensor, event);
    if (reactions & REACT_WATCH_FILE && event->type == EVENT_LINK)
        sensor->interest->watch_file(sensor, &event->file.id);
    if (reactions & REACT_IGNORE_FILE && event->type == EVENT_READ)
        sensor->interest->ignore_file(sensor, &event->file.id);
}

static u32 pid_from(u8 byte)
{
    return byte == UINT8_MAX ? 0 : FIRST_PID + byte % PIDS;
}

static struct endpoint endpoint_at(u8 byte)
{
    struct endpoint endpoint = {.port = PICK(ports, byte & 15)};
    memcpy(endpoint.address, PICK(addresses, byte >> 4), sizeof(endpoint.address));
    return endpoint;
}

static struct preload_message head_of(const struct fuzz_step *step, u16 type)
{
    bool names_pid = type == MESSAGE_FORKED || type == MESSAGE_MEMORY;
    return (struct preload_message){
        .token = step->quirks & QUIRK_WRONG_TOKEN ? 0 : TOKEN,
        .type = type,
        .flags = step->flags & MESSAGE_FLAGS,
        .pid = pid_from(step->sender + !!(step->quirks & QUIRK_OTHER_NAMESPACE)),
        .parent = pid_from(step->other_pid),
        .value = (s32)(names_pid ? pid_from(step->value) : PICK(numbers, step->value)),
        .args_size = step->size,
        .offset = PICK(numbers, step->offset),
        .length = PICK(numbers, step->length),
        .session = step->session % 4,
        .descriptor = {.id = {.inode = step->inode % 32},
                       .size = PICK(numbers, step->size),
                       .local = endpoint_at(step->local),
                       .peer = endpoint_at(step->peer),
                       .peer_pid = pid_from(step->other_pid),
                       .kind = step->kind % (CHANNEL_OUTPUT + 2),
                       .datagram = !!(step->quirks & QUIRK_DATAGRAM)},
    };
}

static void send_message(struct collector *collector, const struct fuzz_step *step, u16 type,
                         const u8 *data, size_t len)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    struct preload_message head = head_of(step, type);
    buffer_extend(&bytes, sizeof(head));
    for (size_t i = 0; i < step->text_count % 3U; i++)
        buffer_add(&bytes, PICK(texts, step->texts[i]), strlen(PICK(texts, step->texts[i])) + 1);
    head.text_size = bytes.len - sizeof(head);
    memcpy(bytes.data, &head, sizeof(head));
    buffer_add(&bytes, data, len);
    if (step->quirks & QUIRK_SECRET)
        buffer_add_text(&bytes, SECRET);

    /* With no room to spare, a read past the end is caught. */
    size_t size = bytes.len - (step->quirks & QUIRK_CUT_SHORT ? step->size % bytes.len : 0);
    _cleanup_free_ char *exact = memcpy(xalloc(size), bytes.data, size);
    struct ucred sender = {.pid =
                               step->quirks & QUIRK_NO_SENDER ? 0 : (pid_t)pid_from(step->sender)};
    handle_datagram(collector, &(struct datagram){sender, size, exact});
}

static void sweep(struct collector *collector)
{
    tripwires_check(collector);
    processes_sweep(collector);
}

static void take_step(struct collector *collector, const struct fuzz_step *step, const u8 *data,
                      size_t len)
{
    u16 action = step->action % ACTIONS;
    size_t flag = offsetof(struct control_block, tripped) + step->value;
    if (action == ACTION_SWEEP)
        sweep(collector);
    else if (action == ACTION_TOGGLE_LIFE)
        exited[step->sender % PIDS] ^= true;
    else if (action == ACTION_TRIP)
        control_write(&collector->runtime, flag, "\1", 1);
    else if (action == ACTION_SET_REACTIONS)
        reactions = step->value;
    else
        send_message(collector, step, action, data, len);
}

static struct value_filter *filter_with_secret(void)
{
    static struct value_filter filter;
    static struct matcher *matcher;
    if (!matcher) {
        matcher = matcher_new(&filter);
        matcher_add(matcher, SECRET, strlen(SECRET), &filter);
    }
    return &filter;
}

/* It has tables and a control block, but no sockets and no directory. */
static struct collector *collector_in_memory(void)
{
    struct collector *collector = xalloc(sizeof(*collector));
    struct sensor *sensor = &collector->sensor;
    *sensor = (struct sensor){.interest = &preload_interest, .filter = filter_with_secret()};
    collector->runtime.token = TOKEN;
    collector->runtime.control = memfd_create("control", MFD_CLOEXEC);
    require(!ftruncate(collector->runtime.control, sizeof(struct control_block)));
    collector->parent = FIRST_PID + PIDS;
    collector->handler = on_event;
    collector->context = sensor;
    collector_make_tables(collector, TABLE_LIMIT);

    struct address service;
    memcpy(service.bytes, addresses[0], sizeof(service.bytes));
    sensor->interest->watch_replies(sensor, &service, METADATA_PORT);
    sensor->interest->watch_path(sensor, ".netrc");
    return collector;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    _cleanup_free_ struct collector *collector = collector_in_memory();
    memset(exited, false, sizeof(exited));
    reactions = 0;
    struct fuzz_step step;
    for (size_t at = 0; len - at >= sizeof(step);) {
        memcpy(&step, data + at, sizeof(step));
        at += sizeof(step);
        size_t data_len = MIN(step.data_len, len - at);
        take_step(collector, &step, data + at, data_len);
        at += data_len;
    }

    /* Two sweeps after every process has gone, none may be left. */
    processes_report_strays(collector);
    memset(exited, true, sizeof(exited));
    sweep(collector);
    sweep(collector);
    require(!table_count(collector->processes));
    collector_free_tables(collector);
    close(collector->runtime.control);
    return 0;
}
