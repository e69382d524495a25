/* Turns a fact into an observation for the rules. exits/ does that for the facts about exits. */
#include "engine/detect/detector.h"
#include "engine/flow/flow.h"

static void add_credentials(struct credentials *list, const struct fact_context *context,
                            const fingerprint_list *fingerprints)
{
    for (size_t i = 0; i < MIN(fingerprints->count, MAX_NAMED); i++)
        *array_push(list) = context_credential(context, fingerprints->items[i]);
}

static void add_sighted(struct credentials *list, const struct fact_context *context,
                        const sighting_list *sightings)
{
    for (size_t i = 0; i < MIN(sightings->count, MAX_NAMED); i++)
        *array_push(list) = context_credential(context, sightings->items[i].fingerprint);
}

static void describe_read(struct observation *seen, const struct fact_context *context,
                          const struct fact *fact)
{
    const struct read_fact *read = &fact->read;
    bool of_itself = read->target.pid && read->target.pid == fact->process.pid;
    seen->read = read;
    seen->origin = read->origin;
    seen->expected = of_itself || flow_read_is_expected(context, read) ? "true" : "false";
    seen->delivery.outcome = read->error ? OUTCOME_FAILURE : OUTCOME_SUCCESS;
    add_credentials(&seen->credentials, context, &read->credentials);
}

void detect_fact(struct detector *detector, const struct fact_context *context,
                 const struct fact *fact)
{
    if (!detector_wants(detector, fact->type))
        return;
    struct observation seen = observation_in(context, fact->type);
    if (fact->type == FACT_OPEN || fact->type == FACT_READ)
        describe_read(&seen, context, fact);
    else if (fact->type == FACT_GETENV)
        add_credentials(&seen.credentials, context, &fact->getenv.credentials);
    else if (fact->type == FACT_CREDENTIAL)
        add_credentials(&seen.credentials, context,
                        &(fingerprint_list){&fact->credential.fingerprint, 1});
    else if (fact->type == FACT_EXEC)
        add_sighted(&seen.credentials, context, &fact->exec.sightings);
    else if (fact->type == FACT_PUT)
        add_sighted(&seen.credentials, context, &fact->channel.sightings);
    detect(detector, &seen);
    credentials_free(&seen.credentials);
}
