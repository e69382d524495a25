/* A command's arguments: the secrets in them, and what of them may be shown. */
#include "observe/stage/origins.h"
#include "observe/stage/process.h"
#include "observe/stage/sandbox.h"

#define ANCESTORS_SHOWN 16

struct search {
    const struct actor *actor;
    struct sightings *sightings;
    struct buffer *rest; /* the arguments, with each known value blanked; empty if none is a blob */
};

static void on_match(const struct value_match *match, void *context)
{
    struct search *search = context;
    fingerprint_t fingerprint;
    if (match->is_short || !vault_claim(search->actor, match, &fingerprint))
        return;
    *array_push(search->sightings) =
        (struct sighting){fingerprint, match->encoding, PLACE_RAW, NULL};
    if (search->rest->len)
        memset(search->rest->data + match->start, ' ', match->end - match->start);
}

static void redact_own_again(const struct actor *actor, struct process *process)
{
    bool changed = false;
    array_each(arg, &process->shown_args) {
        char *again = redact_known(actor->observer->vault.redactor, *arg);
        if (!again)
            continue;
        explicit_bzero(*arg, strlen(*arg));
        free(*arg);
        *arg = again;
        changed = true;
    }
    if (changed)
        emit(&(struct actor){actor->observer, actor->sandbox, process->id},
             &(struct fact){.type = FACT_ARGS, .new_args = {LIST_OF(&process->shown_args)}});
}

void arguments_redact_again(const struct actor *actor, struct process *process)
{
    const struct sandbox *sandbox = actor->sandbox;
    for (int depth = 0; process && depth <= ANCESTORS_SHOWN; depth++) {
        if (process->args_searched == sandbox->last_learned || process->sandbox != sandbox->serial)
            return;
        process->args_searched = sandbox->last_learned;
        redact_own_again(actor, process);
        process = find_process(actor->observer, process->parent);
    }
}

void describe_arguments(const struct actor *actor, struct process *process,
                        const struct program_start *start, struct exec_fact *fact,
                        struct sightings *sightings)
{
    struct observer *observer = actor->observer;
    _cleanup_(fingerprints_free) struct fingerprints found = {0};
    struct lesson lesson = {.actor = actor, .origin = "argv", .found = &found};
    origins_learn_arguments(actor, start->args, start->args_len);
    discover_text(observer->rules, start->args, start->args_len, vault_learn, &lesson);

    /* A value that is recognised is not in disguise. */
    _cleanup_(buffer_free) struct buffer rest = {0};
    if (holds_opaque_blob(start->args, start->args_len))
        buffer_add(&rest, start->args, start->args_len);
    matcher_find(observer->vault.matcher, start->args, start->args_len,
                 rest.len ? MATCH_THOROUGH : MATCH_BULK, on_match,
                 &(struct search){actor, sightings, &rest});
    fact->opaque_args = rest.len && (!sightings->count || holds_opaque_blob(rest.data, rest.len));

    if (redactor_note_environment(observer->vault.redactor, start->environment,
                                  start->environment_len))
        actor->sandbox->last_learned = ++observer->serial;
    /* The program that this one replaces lives on in the children that it forked. */
    process->parent = start->parent;
    arguments_redact_again(actor, process);
    strings_free(&process->shown_args);
    redact_arguments(observer->vault.redactor, start->args, start->args_len, &process->shown_args);
    fact->args = (text_list)LIST_OF(&process->shown_args);
    fact->sightings = (sighting_list)LIST_OF(sightings);
}
