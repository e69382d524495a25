/*
 * Reports a script's inputs, by which the analyser tells bytes that it passes on from bytes that it
 * makes. Compilers and the system's other tools report only their standard input.
 */
#include "own_code.h"
#include "preload/library/observe.h"
#include "preload/library/wrap.h"

#define SPENT_BITS 20

/* NOLINTNEXTLINE(misc-redundant-expression): the two limits happen to be equal */
_Static_assert(INPUT_BUDGET <= MESSAGE_DATA_MAX, "an input that is cut short must fit one message");

static bool reports_inputs;
static bool reports_all; /* no budget applies to pipes and Unix sockets */

void inputs_start(const char *executable)
{
    reports_inputs = runs_own_code(executable);
    reports_all = encrypts_by_design(executable);
}

/*
 * Adds to what a channel has spent of its budget, and returns the sum before. One word holds both
 * the sum and a tag for the channel, so threads need no lock. If another channel takes the word,
 * the budget starts again.
 */
static size_t spend(const struct descriptor *channel, size_t cost)
{
    static u64 words[1024];
    u64 key = mix(channel_hash(&channel->id), reporting_pid()), tag = key >> SPENT_BITS;
    u64 *word = &words[key % ARRAY_SIZE(words)], old = __atomic_load_n(word, __ATOMIC_RELAXED);
    size_t spent = old >> SPENT_BITS == tag ? old & ((1 << SPENT_BITS) - 1) : 0;
    __atomic_store_n(word, tag << SPENT_BITS | MIN(spent + cost, INPUT_BUDGET + 1),
                     __ATOMIC_RELAXED);
    return spent;
}

static __attribute__((noinline)) void report_file(const struct descriptor *file, int fd)
{
    char path[PATH_MAX];
    report(&(struct preload_message){.type = MESSAGE_INPUT, .descriptor = *file}, path,
           descriptor_path(path, fd));
}

static void report_data(const struct descriptor *channel, const struct socket_names *names, int fd,
                        struct bytes bytes, bool is_last)
{
    struct preload_message message = {.type = MESSAGE_INPUT,
                                      .flags = fd ? 0 : MESSAGE_STDIN,
                                      .value = is_last,
                                      .descriptor = *channel};
    report_bytes(&message, names->text, names->size, bytes);
}

void observe_input(const struct descriptor *channel, const struct socket_names *names, int fd,
                   struct bytes bytes)
{
    u32 kind = channel->kind;
    bool with_data = (kind == CHANNEL_PIPE || kind == CHANNEL_UNIX) && bytes.vector;
    if (reports_all && with_data) {
        report_data(channel, names, fd, bytes, false);
        return;
    }
    if ((!reports_inputs && fd) || kind == CHANNEL_UDP || kind == CHANNEL_RAW ||
        (with_data && bytes.len < INPUT_READ_MIN))
        return;
    size_t cost = with_data ? input_cost(bytes.len) : INPUT_BUDGET + 1;
    size_t spent = spend(channel, cost);
    if (input_budget_exhausted(spent))
        return;

    bytes.len = with_data ? MIN(bytes.len, INPUT_BUDGET - spent) : 0;
    if (kind == CHANNEL_FILE)
        report_file(channel, fd);
    else
        report_data(channel, names, fd, bytes, input_budget_exhausted(spent + cost));
}
