/* A command's arguments: the secrets in them, and what of them may be shown. */
#include "base/text.h"
#include "observe/tasks/task.h"

#define ANCESTORS_SHOWN 16

struct argument_matches {
    const struct actor *actor;
    struct sightings *sightings;
    struct buffer *rest; /* the arguments, with each known value blanked; empty if none is a blob */
};

static void on_match(const struct value_match *match, void *context)
{
    struct argument_matches *search = context;
    fingerprint_t fingerprint;
    if (match->is_short || !credential_claim(search->actor, match->owner, &fingerprint))
        return;
    *array_push(search->sightings) =
        (struct sighting){fingerprint, match->encoding, PLACE_RAW, NULL};
    if (search->rest->len)
        memset(search->rest->data + match->start, ' ', match->end - match->start);
}

static void redact_own_again(const struct actor *actor, struct task *task)
{
    bool changed = false;
    array_each(arg, &task->shown_args) {
        char *again = redact_known(vault_redactor(actor->shared->vault), *arg);
        if (!again)
            continue;
        text_wipe(arg);
        *arg = again;
        changed = true;
    }
    if (changed)
        emit(&(struct actor){.shared = actor->shared, .sandbox = actor->sandbox, .id = task->id},
             &(struct fact){.type = FACT_ARGS, .new_args = {LIST_OF(&task->shown_args)}});
}

void task_redact_arguments_again(struct task *task, const struct actor *actor)
{
    const struct observed_sandbox *sandbox = actor->sandbox;
    for (int depth = 0; task && depth <= ANCESTORS_SHOWN; depth++) {
        if (task->args_searched == sandbox->last_learned || task->sandbox != sandbox->serial)
            return;
        task->args_searched = sandbox->last_learned;
        redact_own_again(actor, task);
        task = tasks_find(task->owner, task->parent);
    }
}

void task_describe_arguments(struct task *task, const struct actor *actor,
                             const struct program_start *start, struct exec_fact *fact,
                             struct sightings *sightings)
{
    const struct observer_shared *shared = actor->shared;
    origins_learn_arguments(task->owner->origins, actor, start->args, start->args_len);

    /* A known value looks random too. It is blanked, so that only the rest can count as opaque. */
    _cleanup_(buffer_free) struct buffer rest = {0};
    if (holds_opaque_blob(start->args, start->args_len))
        buffer_add(&rest, start->args, start->args_len);
    matcher_find(vault_matcher(shared->vault), start->args, start->args_len,
                 rest.len ? MATCH_THOROUGH : MATCH_BULK, on_match,
                 &(struct argument_matches){actor, sightings, &rest});
    fact->opaque_args = rest.len && (!sightings->count || holds_opaque_blob(rest.data, rest.len));

    if (redactor_note_environment(vault_redactor(shared->vault), start->environment,
                                  start->environment_len))
        sandbox_note_learned(actor->sandbox);
    /*
     * The arguments of the program that this exec replaces are still shown for the children that it
     * forked, so they are redacted once more.
     */
    task->parent = start->parent;
    task_redact_arguments_again(task, actor);
    strings_free(&task->shown_args);
    redact_arguments(vault_redactor(shared->vault), start->args, start->args_len,
                     &task->shown_args);
    fact->args = (text_list)LIST_OF(&task->shown_args);
    fact->sightings = (sighting_list)LIST_OF(sightings);
}
