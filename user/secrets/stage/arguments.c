/* A command's arguments: the secrets in them, and what of them may be shown. */
#include "base/text.h"
#include "secrets/stage/origins.h"
#include "secrets/stage/process.h"
#include "secrets/stage/redact.h"

/* All arguments are searched. Only this much of them is kept, for people to read. */
#define SHOWN_ARGS 128
#define SHOWN_BYTES 8192
#define SHOWN_ARG_BYTES 2048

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

/* One argument of a line whose labelled values are hidden. */
static char *show(struct stage *stage, const struct redaction *line, const char *arg)
{
    _cleanup_(buffer_free) struct buffer shown = {0};
    size_t len = strlen(arg);
    struct redaction part = {arg, len,
                             line->hidden ? xmemdup(line->hidden + (arg - line->text), len) : NULL};
    redact_further(stage, &part, &shown);
    if (shown.len > SHOWN_ARG_BYTES) {
        size_t end = SHOWN_ARG_BYTES;
        while ((shown.data[end] & 0xc0) == 0x80)
            end--;
        buffer_truncate(&shown, end);
        buffer_add_text(&shown, "…");
    }
    return xstrdup(buffer_text(&shown));
}

void describe_arguments(const struct actor *actor, const struct program_start *start,
                        struct exec_fact *fact, struct strings *args, struct sightings *sightings)
{
    struct stage *stage = actor->stage;
    const char *end = start->args + start->args_len;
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

    size_t left_out = 0;
    struct redaction line = {start->args, MIN(start->args_len, SHOWN_BYTES), NULL};
    line.len += strnlen(line.text + line.len, start->args_len - line.len);
    hide_labelled(&line);
    for (const char *arg = start->args; arg < end; arg += strlen(arg) + 1) {
        if (args->count < SHOWN_ARGS && arg - start->args < SHOWN_BYTES)
            *array_push(args) = show(stage, &line, arg);
        else
            left_out++;
    }
    free(line.hidden);
    if (left_out)
        *array_push(args) = xformat("<%zu more>", left_out);
    fact->args = (text_list)LIST_OF(args);
    fact->sightings = (sighting_list)LIST_OF(sightings);
}
