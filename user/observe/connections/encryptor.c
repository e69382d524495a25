#include "observe/connections/encryptor.h"

#include "observe/sightings/shapes.h"

#define FINDINGS_MAX 4096

struct finding_in_input {
    fingerprint_t fingerprint;
    char *encoding;
};

struct encryptor {
    struct origins *origins;
    struct content_budget *budget;
    struct content *content;
    ARRAY(struct finding_in_input) findings;
    struct unfinished_key key;
    const char *unread;
    const struct actor *actor; /* while bytes are being added */
};

void encryptor_free(struct encryptor **encryptor)
{
    struct encryptor *taken = take_ptr(*encryptor);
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

bool encryptor_has_findings(const struct encryptor *encryptor)
{
    return encryptor->findings.count || encryptor->unread;
}

struct encryptor *encryptor_new(struct budgets *budgets, struct origins *origins,
                                const struct observed_sandbox *sandbox)
{
    struct encryptor *encryptor = xalloc(sizeof(*encryptor));
    encryptor->origins = origins;
    encryptor->budget = budget_hold(budgets, sandbox->serial);
    encryptor->content = content_new(CODING_NONE, encryptor->budget);
    return encryptor;
}

static struct sighting_search search_for(struct encryptor *encryptor)
{
    return (struct sighting_search){.actor = encryptor->actor,
                                    .leaves = true,
                                    .origins = encryptor->origins,
                                    .unfinished_key = &encryptor->key};
}

static void keep_findings(struct encryptor *encryptor, struct sightings *sightings)
{
    array_each(sighting, sightings) {
        if (encryptor->findings.count < FINDINGS_MAX)
            *array_push(&encryptor->findings) =
                (struct finding_in_input){sighting->fingerprint, xstrdup(sighting->encoding)};
    }
    array_free(sightings);
}

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    struct sighting_search search = search_for(context);
    sightings_find_unpacked(&search, bytes);
    keep_findings(context, &search.found);
}

/* What ssh sends is opaque in any case. */
static void ignore_blob(_unused_ const struct blob *blob, _unused_ void *context)
{
}

static void on_unread(const char *cause, void *context)
{
    ((struct encryptor *)context)->unread = cause;
}

void encryptor_add_input(struct encryptor *encryptor, const struct actor *actor,
                         const struct event *input)
{
    encryptor->actor = actor;
    encryptor->budget->now = actor->shared->clock.boottime;
    /* A known value has marked the program already. A token that was never learned has not. */
    struct sighting_search search = search_for(encryptor);
    sightings_find_unlearned(
        &search, &(struct http_part){.data = event_data(input), .len = input->data_size});
    keep_findings(encryptor, &search.found);
    content_feed(encryptor->content, event_data(input), input->data_size,
                 &(struct content_handler){.unpacked = on_unpacked,
                                           .blob = ignore_blob,
                                           .unread = on_unread,
                                           .context = encryptor});
}

const char *encryptor_take_findings(struct encryptor *encryptor, struct sighting_search *write)
{
    array_each(finding, &encryptor->findings) {
        *array_push(&write->found) = (struct sighting){
            finding->fingerprint,
            fact_sink_keep_text(write->actor->shared->sink, finding->encoding), PLACE_RAW, NULL};
    }
    encryptor->findings.count = 0;
    return take_ptr(encryptor->unread);
}
