#include "observe/tasks/inputs.h"

#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "observe/tasks/blob_search.h"

#define INPUTS_MAX 8192
#define STORE_MAX ((size_t)32 << 20)
#define STARTERS_MAX 8

/*
 * No event is handled during a search, so searches may read this much at once, and after that only
 * at a fixed rate.
 */
#define SEARCH_BURST ((size_t)128 << 20)
#define NANOSECONDS_PER_BYTE 4
#define COST_OF_OPENING ((size_t)16 << 10)

/* A file, or what a pipe or a socket gave. */
struct program_input {
    struct channel_id id;
    char *path;      /* of a file */
    uint64_t offset; /* in it, of the last bytes that were found there */
    struct buffer data;
    bool truncated; /* the pipe gave more than data */
};

struct inputs {
    size_t users;
    struct input_store *store;
    pid_t pid;
    enum program_role role;
    struct inputs *starter;
    unsigned starters;
    struct buffer arguments;
    ARRAY(struct program_input) list; /* the one that was read or found last is last */
    size_t memory;
    bool has_requested;
    bool incomplete;
};

struct inputs *inputs_share(struct inputs *inputs)
{
    if (inputs)
        inputs->users++;
    return inputs;
}

struct inputs *inputs_new(struct input_store *store, pid_t pid, enum program_role role,
                          struct inputs *starter)
{
    struct inputs *inputs = xalloc(sizeof(*inputs));
    *inputs = (struct inputs){.users = 1, .store = store, .pid = pid, .role = role};
    if (starter && starter->starters < STARTERS_MAX) {
        inputs->starter = inputs_share(starter);
        inputs->starters = starter->starters + 1;
    }
    return inputs;
}

static void close_kept_file(struct input_store *store)
{
    if (take_ptr(store->reader))
        close_fd(&store->open_fd);
}

void inputs_free(struct inputs **inputs)
{
    struct inputs *taken = take_ptr(*inputs);
    if (!taken || --taken->users)
        return;
    array_each(input, &taken->list) {
        free(input->path);
        buffer_free(&input->data);
    }
    if (taken->store->reader == taken)
        close_kept_file(taken->store);
    taken->store->memory -= taken->memory;
    array_free(&taken->list);
    buffer_free(&taken->arguments);
    inputs_free(&taken->starter);
    free(taken);
}

static bool make_room(struct inputs *inputs, size_t size)
{
    if (inputs->list.count >= INPUTS_MAX || inputs->store->memory + size > STORE_MAX) {
        inputs->incomplete = true;
        return false;
    }
    inputs->memory += size;
    inputs->store->memory += size;
    return true;
}

void inputs_add_arguments(struct inputs *inputs, const char *data, size_t len)
{
    if (make_room(inputs, len))
        buffer_add(&inputs->arguments, data, len);
}

/* Reads of several pipes may take turns, so the latest few inputs are looked at. */
static struct program_input *find_recent(const struct inputs *inputs, const struct channel_id *id)
{
    const size_t recent = 16;
    for (size_t i = inputs->list.count; i-- > 0 && i + recent >= inputs->list.count;) {
        if (!memcmp(&inputs->list.items[i].id, id, sizeof(*id)))
            return &inputs->list.items[i];
    }
    return NULL;
}

static struct program_input *add_input(struct inputs *inputs, const struct channel_id *id,
                                       size_t size)
{
    if (!make_room(inputs, sizeof(struct program_input) + size))
        return NULL;
    struct program_input *input = find_recent(inputs, id) ?: array_push(&inputs->list);
    input->id = *id;
    return input;
}

void inputs_add_file(struct inputs *inputs, const char *path, const struct channel_id *id)
{
    /* These files are different at each read, so they cannot be searched later. */
    if (text_starts_with(path, "/sys/") || text_starts_with(path, "/proc/"))
        return;
    struct program_input *input = add_input(inputs, id, strlen(path));
    if (input && !input->path)
        input->path = xstrdup(path);
}

static void add_stream(struct inputs *inputs, const struct event *event)
{
    struct program_input *input = add_input(inputs, &event->write.channel.id, event->data_size);
    if (input && event->data_size)
        buffer_add(&input->data, event_data(event), event->data_size);
    if (input)
        input->truncated |= event->flags & EVENT_TRUNCATED;
}

void inputs_add_event(struct inputs *inputs, const struct event *input)
{
    /* A file on a remote filesystem is never searched, since its server could stall credtrace. */
    inputs->incomplete |= input->flags & (EVENT_TRUNCATED | EVENT_REMOTE_FS);
    if (inputs->role == ROLE_TOOL || input->flags & EVENT_REMOTE_FS)
        return;
    if (input->write.channel.kind == CHANNEL_FILE)
        inputs_add_file(inputs, event_text(input, 0), &input->write.channel.id);
    else
        add_stream(inputs, input);
}

void inputs_add_unknown(struct inputs *inputs)
{
    inputs->incomplete = true;
}

void inputs_add_request(struct inputs *inputs)
{
    inputs->incomplete |= inputs->has_requested;
    inputs->has_requested = true;
}

struct input_search {
    struct blob_forms forms;
    size_t allowance;
    bool thorough; /* no input had to be left out */
};

static int open_input(const struct inputs *inputs, const struct program_input *input)
{
    struct input_store *store = inputs->store;
    if (store->reader != inputs || memcmp(&store->open_id, &input->id, sizeof(input->id)) != 0)
        return sensor_open_file(store->shared->sensor, inputs->pid, input->path, &input->id);
    store->reader = NULL;
    return take_fd(store->open_fd);
}

/* Takes the fd over. */
static void keep_open(const struct inputs *inputs, const struct program_input *input, int fd)
{
    struct input_store *store = inputs->store;
    close_kept_file(store);
    store->reader = inputs;
    store->open_id = input->id;
    store->open_fd = fd;
}

static struct blob_match find_in_input(const struct inputs *inputs, struct program_input *input,
                                       struct input_search *search)
{
    if (!input->path)
        return blob_find_in_bytes(&search->forms, buffer_text(&input->data), input->data.len);

    search->allowance -= MIN(search->allowance, COST_OF_OPENING);
    _cleanup_close_ int fd = search->allowance ? open_input(inputs, input) : -1;
    struct blob_match match = {0};
    if (fd >= 0)
        match = blob_find_in_file(&search->forms, fd, &input->offset, &search->allowance);
    search->thorough &= fd >= 0 && search->allowance;
    if (match.found) {
        search->allowance += COST_OF_OPENING; /* a long upload must not use it up */
        keep_open(inputs, input, take_fd(fd));
    }
    return match;
}

static struct provenance from_match(struct blob_match match, bool truncated)
{
    size_t differing = match.differing - (truncated ? match.beyond : 0);
    return (struct provenance){.unexplained = differing < INPUT_SAMPLE ? 0 : differing,
                               .follows_stream = truncated && differing < INPUT_SAMPLE};
}

static struct provenance search_reads(struct inputs *inputs, struct input_search *search)
{
    struct provenance best = {.unexplained = SIZE_MAX};
    for (size_t i = inputs->list.count; i-- > 0;) {
        struct blob_match match = find_in_input(inputs, &inputs->list.items[i], search);
        struct program_input input = inputs->list.items[i];
        if (!match.found)
            continue;
        struct provenance provenance = from_match(match, input.truncated);
        if (!provenance.unexplained) {
            array_remove(&inputs->list, i);
            *array_push(&inputs->list) = input;
            return provenance;
        }
        best.unexplained = MIN(best.unexplained, provenance.unexplained);
    }
    best.certain = best.unexplained == SIZE_MAX && search->thorough && !inputs->incomplete;
    return best;
}

static bool is_in_arguments(const struct inputs *inputs, const struct input_search *search)
{
    struct blob_match match =
        blob_find_in_bytes(&search->forms, buffer_text(&inputs->arguments), inputs->arguments.len);
    return match.found && match.differing < INPUT_SAMPLE;
}

/*
 * A blob in a program's arguments was put there by the program that started it, so that program's
 * inputs must explain it.
 */
static struct provenance search_starters(struct inputs *inputs, struct input_search *search)
{
    bool is_sender = true;
    for (; inputs && is_in_arguments(inputs, search); inputs = inputs->starter)
        is_sender = false;
    if (!inputs || inputs->role == ROLE_TOOL || (inputs->role == ROLE_SHELL && !is_sender))
        return (struct provenance){0};
    return search_reads(inputs, search);
}

struct provenance inputs_explain(struct inputs *inputs, const struct blob *blob)
{
    struct input_store *store = inputs->store;
    uint64_t now = store->shared->clock.boottime;
    store->spent_until = MAX(store->spent_until, now);
    size_t owed = (store->spent_until - now) / NANOSECONDS_PER_BYTE;
    size_t allowance = SEARCH_BURST - MIN(owed, SEARCH_BURST);

    struct input_search search = {blob_forms_of(blob), allowance, .thorough = true};
    struct provenance provenance = search_starters(inputs, &search);
    blob_forms_free(&search.forms);
    store->spent_until += (allowance - MIN(search.allowance, allowance)) * NANOSECONDS_PER_BYTE;
    return provenance;
}
