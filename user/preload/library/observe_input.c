/*
 * Inputs: where a script's data came from. They tell the bytes that it passes on from those that it
 * makes. Compilers and the system's other tools report none.
 */
#include "own_code.h"
#include "preload/library/observe.h"
#include "preload/library/wrap.h"

static bool reports_inputs;

void inputs_start(const char *executable)
{
    reports_inputs = runs_own_code(executable);
}

/* It may say yes twice. Scripts read many files, which would crowd everything out of is_news(). */
static bool is_first_read(const struct descriptor *channel, bool with_data)
{
    static u64 seen[1024];
    u64 key = mix(mix(channel_key(&channel->id), reporting_pid()), with_data);
    return __atomic_exchange_n(&seen[key % ARRAY_SIZE(seen)], key, __ATOMIC_RELAXED) != key;
}

static __attribute__((noinline)) void report_file(struct message *message, int fd)
{
    char path[PATH_MAX];
    report(message, path, descriptor_path(path, fd));
}

void observe_input(struct message *message, const struct socket_names *names, int fd,
                   struct bytes bytes)
{
    const struct descriptor *channel = &message->descriptor;
    if (!reports_inputs || channel->kind == CHANNEL_UDP || channel->kind == CHANNEL_RAW)
        return;
    /* A short read, as of a header, does not use up the one report that has data. */
    bool with_data = channel->kind != CHANNEL_FILE && bytes.vector && bytes.len >= INPUT_DATA_MIN;
    if (!is_first_read(channel, with_data))
        return;

    message->type = MESSAGE_INPUT;
    message->offset = 0;
    message->length = bytes.len;
    bytes.len = with_data ? MIN(bytes.len, INPUT_DATA_MAX) : 0;
    if (channel->kind == CHANNEL_FILE)
        report_file(message, fd);
    else
        report_bytes(message, names->text, names->size, bytes);
}
