/* A command's arguments: the secrets in them, and what of them may be shown. */
#include "secrets/stage/origins.h"
#include "secrets/stage/process.h"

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

void describe_arguments(const struct actor *actor, const struct program_start *start,
                        struct exec_fact *fact, struct strings *args, struct sightings *sightings)
{
    struct stage *stage = actor->stage;
    _cleanup_(fingerprints_free) struct fingerprints found = {0};
    struct lesson lesson = {.actor = actor, .origin = "argv", .found = &found};
    origins_learn_arguments(actor, start->args, start->args_len);
    discover_text(stage->rules, start->args, start->args_len, vault_learn, &lesson);

    /* A value that is recognised is not in disguise. */
    _cleanup_(buffer_free) struct buffer rest = {0};
    if (holds_opaque_blob(start->args, start->args_len))
        buffer_add(&rest, start->args, start->args_len);
    matcher_find(stage->vault.matcher, start->args, start->args_len,
                 rest.len ? MATCH_THOROUGH : MATCH_BULK, on_match,
                 &(struct search){actor, sightings, &rest});
    fact->opaque_args = rest.len && (!sightings->count || holds_opaque_blob(rest.data, rest.len));

    redact_arguments(stage->vault.redactor, start->args, start->args_len, args);
    fact->args = (text_list)LIST_OF(args);
    fact->sightings = (sighting_list)LIST_OF(sightings);
}
