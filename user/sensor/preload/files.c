/*
 * Credential files, and reads of another process. The library guesses from a filter of names, and
 * the collector checks its guesses against the real patterns.
 */
#include "base/glob.h"
#include "base/text.h"
#include "sensor/preload/collector.h"

#define WILDCARDS "*?"

static bool is_literal(const char *text, size_t len)
{
    return len && strcspn(text, WILDCARDS) >= len;
}

/* Makes the library look again at the files that it has cached as ordinary. */
static void new_epoch(struct collector *collector)
{
    control_write_word(&collector->runtime, offsetof(struct control_block, epoch),
                       ++collector->epoch);
}

/* Adds one key to the filter of interests: a part that every path that fits the pattern has. */
static void add_pattern_key(const struct runtime_dir *runtime, const char *pattern)
{
    const char *name = path_basename(pattern);
    size_t len = strlen(name);
    if (is_literal(name, len)) {
        control_add_interest(runtime, KEY_NAME, name, len);
        return;
    }
    for (const char *end = name - 1, *start; end > pattern; end = start - 1) {
        for (start = end; start > pattern && start[-1] != '/';)
            start--;
        /* A directory's name lets fewer paths through than a suffix, but more than a prefix. */
        if (is_literal(start, end - start) && !is_literal(name, MIN(len, KEY_AFFIX))) {
            control_add_interest(runtime, KEY_DIRECTORY, start, end - start);
            return;
        }
    }
    if (len >= KEY_AFFIX && is_literal(name, KEY_AFFIX))
        control_add_interest(runtime, KEY_PREFIX, name, KEY_AFFIX);
    else if (len >= KEY_AFFIX && is_literal(name + len - KEY_AFFIX, KEY_AFFIX))
        control_add_interest(runtime, KEY_SUFFIX, name + len - KEY_AFFIX, KEY_AFFIX);
    else
        control_add_interest(runtime, KEY_ANY_PATH, NULL, 0);
}

void files_watch_path(struct collector *collector, const char *pattern)
{
    if (table_peek(collector->patterns, TEXT_KEY(pattern)))
        return;
    table_put(collector->patterns, TEXT_KEY(pattern), collector);
    add_pattern_key(&collector->runtime, pattern);
    new_epoch(collector);
}

void files_watch(struct collector *collector, const struct channel_id *id)
{
    if (table_get(collector->credential_files, KEY(*id)))
        return;
    table_remove(collector->ignored_files, KEY(*id));
    table_put(collector->credential_files, KEY(*id), collector);
    control_add_interest(&collector->runtime, KEY_FILE, id, sizeof(*id));
    new_epoch(collector);
}

void files_ignore(struct collector *collector, const struct channel_id *id)
{
    table_remove(collector->credential_files, KEY(*id));
    table_put(collector->ignored_files, KEY(*id), collector);
}

static bool fits_a_pattern(const struct collector *collector, const char *path)
{
    table_each(pattern, collector->patterns) {
        if (glob_path(table_key(pattern), path))
            return true;
    }
    return false;
}

/* If the file is ordinary, this also tells the library not to report this version again. */
static bool is_credential_file(struct collector *collector, const struct decoded_message *message)
{
    const struct descriptor *file = &message->head.descriptor;
    if (table_get(collector->credential_files, KEY(file->id)))
        return true;
    if (!table_get(collector->ignored_files, KEY(file->id)) &&
        fits_a_pattern(collector, message->text[0]))
        return true;

    u64 stamp = file_stamp(file, collector->epoch);
    size_t slot = offsetof(struct control_block, ordinary) + stamp % ORDINARY_SLOTS * sizeof(u32);
    control_write_word(&collector->runtime, slot, stamp_tag(stamp));
    return false;
}

static struct event file_event(const struct decoded_message *message, enum event_type type)
{
    const struct descriptor *file = &message->head.descriptor;
    return (struct event){
        .type = type, .file = {.id = file->id, .size = file->size, .offset = message->head.offset}};
}

/*
 * Recognises "/proc/PID/environ", "/proc/PID/task/TID/mem" and so on, and sets target to the PID.
 */
static enum read_source source_of(const char *path, u32 *target)
{
    const char *name = path_basename(path);
    const char *proc = strstr(path, "/proc/");
    char *end = NULL;
    *target = proc ? strtoul(proc + strlen("/proc/"), &end, 10) : 0;
    if (!*target || *end != '/' || (end + 1 != name && !text_starts_with(end, "/task/")))
        return SOURCE_FILE;
    if (text_equal(name, "environ"))
        return SOURCE_ENVIRON;
    return text_equal(name, "mem") ? SOURCE_MEMORY : SOURCE_FILE;
}

void receive_open(struct preload_delivery *delivery)
{
    const struct decoded_message *message = &delivery->message;
    struct event event = file_event(message, EVENT_OPEN);
    event.file.error = message->head.value;
    u32 target;
    if (source_of(message->text[0], &target) != SOURCE_FILE)
        return;

    struct collector *collector = delivery->collector;
    const char *path = message->text[0], *link = message->text[1];
    bool by_link =
        !event.file.error && fits_a_pattern(collector, link) && !fits_a_pattern(collector, path);
    if (by_link)
        files_watch(collector, &event.file.id);
    if (event.file.error ? fits_a_pattern(collector, path) : is_credential_file(collector, message))
        emit_event(collector, delivery->process, event,
                   (struct event_payload){.text = {path, path, by_link ? link : NULL}});
}

static void read_memory(struct preload_delivery *delivery, u32 target)
{
    if (target == delivery->message.head.pid)
        return;
    struct file_event read = {.source = SOURCE_MEMORY,
                              .target_pid = process_named_by(delivery, target)};
    mark_process(delivery->collector, delivery->process);
    emit_event(delivery->collector, delivery->process,
               (struct event){.type = EVENT_READ, .file = read}, (struct event_payload){0});
}

void receive_memory(struct preload_delivery *delivery)
{
    read_memory(delivery, delivery->message.head.value);
}

void receive_read(struct preload_delivery *delivery)
{
    const struct decoded_message *message = &delivery->message;
    struct event event = file_event(message, EVENT_READ);
    u32 target;
    event.file.source = source_of(message->text[0], &target);
    if (event.file.source == SOURCE_MEMORY) {
        read_memory(delivery, target);
        return;
    }
    if (event.file.source == SOURCE_FILE && !is_credential_file(delivery->collector, message))
        return;

    if (event.file.source == SOURCE_ENVIRON && target == message->head.pid)
        event.file.target_pid = delivery->process->pid;
    else if (event.file.source == SOURCE_ENVIRON)
        event.file.target_pid = process_named_by(delivery, target);
    mark_process(delivery->collector, delivery->process);
    emit_event(delivery->collector, delivery->process, event,
               (struct event_payload){.text = {message->text[0], message->text[0]},
                                      .bytes = message->data,
                                      .len = message->data_size});
}

void files_check_write(const struct preload_delivery *delivery, const char *path)
{
    u32 target;
    if (source_of(path, &target) == SOURCE_MEMORY && target != delivery->message.head.pid)
        emit_blind_spot(delivery->collector, delivery->process, BLIND_MEMORY_WRITE, NULL);
}

void receive_link(struct preload_delivery *delivery)
{
    const struct decoded_message *message = &delivery->message;
    if (fits_a_pattern(delivery->collector, message->text[0]))
        emit_event(delivery->collector, delivery->process, file_event(message, EVENT_LINK),
                   (struct event_payload){.text = {message->text[0], message->text[1]}});
}
