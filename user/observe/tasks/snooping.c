/* Reads of an environment or of another process's memory. */
#include <inttypes.h>

#include "base/text.h"
#include "observe/tasks/task.h"
#include "system/proc.h"

#define ENVIRON_MAX ((size_t)2 << 20)
/* With fewer variables than this, asking for them all cannot be told from asking for one. */
#define LISTING_MIN 3

static void learn_variables(const struct finding_source *source, char *text, size_t len)
{
    for (char *at = text, *next; at < text + len; at = next) {
        next = at + strlen(at) + 1;
        char *equals = strchr(at, '=');
        if (!equals)
            continue;
        *equals = '\0';
        discover_variable(source->actor->shared->rules, at, equals + 1, credential_learn,
                          (void *)source);
    }
}

/* A process may read /proc/PID/environ in pieces of any size, which split its variables. */
static void learn_from_piece(const struct finding_source *source, struct task *task,
                             const struct event *event)
{
    struct buffer *text = &task->environ;
    if (!event->file.offset || text->len > ENVIRON_MAX)
        buffer_truncate(text, 0);
    buffer_add(text, event_data(event), event->data_size);
    size_t len = memchr(event_data(event), '\0', event->data_size)
                     ? whole_strings(text->data, text->len)
                     : 0;
    learn_variables(source, text->data, len);
    buffer_drop_front(text, len);
}

/* The reader was allowed into the target's memory, so it could have read these variables itself. */
static void learn_from_target(const struct finding_source *source, pid_t target)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    proc_read(target, "environ", &text, ENVIRON_MAX);
    if (text.len)
        learn_variables(source, text.data, whole_strings(text.data, text.len));
}

void task_on_process_read(struct task *task, const struct actor *actor, const struct event *event)
{
    uint64_t pid = event->file.target_pid;
    const struct task *target = table_peek(task->owner->by_pid, KEY(pid));
    bool memory = event->file.source == SOURCE_MEMORY;
    _cleanup_(fingerprints_free) struct fingerprints found = {0};
    _cleanup_free_ char *origin = xformat("process:%" PRIu64, pid);
    struct finding_source source = {.actor = actor, .origin = origin, .found = &found};

    if (target && target->environment) {
        fingerprints_add_all(&found, &target->environment->credentials);
        array_each(fingerprint, &found)
            credential_share(actor, *fingerprint);
    } else if (event->data_size) {
        learn_from_piece(&source, task, event);
    } else if (pid) {
        learn_from_target(&source, (pid_t)pid);
    }
    if (memory)
        credential_learn_stand_in(&source, "process");
    if (event->file.offset && (target || !found.count))
        return;

    fingerprints_tidy(&found);
    struct read_fact read = {
        .source = memory ? FROM_MEMORY : FROM_ENVIRON,
        .kind = "process",
        .origin = origin,
        .target = target ? target->id : (struct process_id){.pid = pid},
        .credentials = LIST_OF(&found),
    };
    emit(actor, &(struct fact){.type = FACT_READ, .read = read});
}

static void emit_getenv(const struct actor *actor, const struct secret_variable *variable,
                        bool listing)
{
    struct getenv_fact fact = {safe_name(actor->shared, variable->name),
                               LIST_OF(&variable->credentials), listing};
    emit(actor, &(struct fact){.type = FACT_GETENV, .getenv = fact});
}

/*
 * Node calls getenv() for every variable in turn when it copies its environment. A call is part of
 * such a listing if the calls before and after it were for the variable's own neighbours.
 */
void task_on_getenv(struct task *task, const struct actor *actor, const struct event *event)
{
    const char *name = event_text(event, 0), *last = event_text(event, 1);
    const struct secret_variable *asked = take_ptr(task->asked);
    if (asked && text_equal(asked->name, last) &&
        asked->after == variable_name_hash(name, strlen(name)))
        emit_getenv(actor, asked, true);

    const struct secret_variable *variable =
        environment_find(actor->shared->rules, task->environment, name);
    if (!variable)
        return;
    bool in_turn =
        task->environment->size >= LISTING_MIN &&
        (!variable->before || variable->before == variable_name_hash(last, strlen(last)));
    if (in_turn && !variable->after)
        return;
    emit_getenv(actor, variable, false);
    if (in_turn)
        task->asked = variable;
}
