#include "observe/stage/given.h"

#include "observe/connections/budgets.h"
#include "observe/stage/sandbox.h"
#include "own_code.h"

#define FINDINGS_MAX 4096

struct finding_in_input {
    fingerprint_t fingerprint;
    char *encoding;
};

struct given {
    struct content_budget *budget;
    struct content *content;
    ARRAY(struct finding_in_input) findings;
    struct unfinished_key key;
    const char *unread;
    const struct actor *actor; /* while bytes are being added */
};

void given_free(struct given **given)
{
    struct given *taken = take_ptr(*given);
    if (!taken)
        return;
    array_each(finding, &taken->findings)
        free(finding->encoding);
    array_free(&taken->findings);
    content_free(&taken->content);
    unfinished_key_free(&taken->key);
    budget_release(&taken->budget);
    free(taken);
}

/* It wrote to no socket of its own, so where these bytes went is not known. */
void given_end(const struct actor *actor, struct process *process)
{
    if (process->given && (process->given->findings.count || process->given->unread))
        emit_gap(actor, "proxy_command", process->executable, 0);
    given_free(&process->given);
}

void given_start(const struct actor *actor, struct process *process, const struct event *exec)
{
    given_end(actor, process);
    if (!encrypts_by_design(process->executable))
        return;
    process->given = xalloc(sizeof(*process->given));
    process->given->budget = budget_hold(actor->observer->budgets, actor->sandbox->serial);
    process->given->content = content_new(CODING_NONE, process->given->budget);
    actor->observer->sensor->interest->copy_inputs(actor->observer->sensor, exec);
}

static struct draft draft_for(struct given *given)
{
    return (struct draft){.actor = given->actor, .unfinished_key = &given->key, .passed_on = true};
}

static void keep_findings(struct given *given, struct sightings *sightings)
{
    array_each(sighting, sightings) {
        if (given->findings.count < FINDINGS_MAX)
            *array_push(&given->findings) =
                (struct finding_in_input){sighting->fingerprint, xstrdup(sighting->encoding)};
    }
    array_free(sightings);
}

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    struct draft draft = draft_for(context);
    draft_search_unpacked(&draft, bytes);
    keep_findings(context, &draft.sightings);
}

/* What ssh sends is opaque in any case. */
static void ignore_blob(_unused_ const struct blob *blob, _unused_ void *context)
{
}

static void on_unread(const char *cause, void *context)
{
    ((struct given *)context)->unread = cause;
}

void given_add(const struct actor *actor, struct given *given, const struct event *input)
{
    given->actor = actor;
    given->budget->now = actor->observer->boottime;
    /* A known value has marked the program already. One that was never learned has not. */
    struct draft draft = draft_for(given);
    draft_search_unlearned(&draft,
                           &(struct http_part){.data = event_data(input), .len = input->data_size});
    keep_findings(given, &draft.sightings);
    content_feed(
        given->content, event_data(input), input->data_size,
        &(struct content_handler){
            .unpacked = on_unpacked, .blob = ignore_blob, .unread = on_unread, .context = given});
}

void given_send(struct draft *draft, struct given *given)
{
    array_each(finding, &given->findings) {
        *array_push(&draft->sightings) = (struct sighting){
            finding->fingerprint, keep_text(draft->actor->observer, finding->encoding), PLACE_RAW,
            NULL};
    }
    given->findings.count = 0;
    if (given->unread)
        draft_add_unread(draft, take_ptr(given->unread));
}
