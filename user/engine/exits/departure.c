#include "engine/exits/departure.h"

#include "base/text.h"
#include "engine/exits/company.h"
#include "engine/exits/login.h"

void departure_free(struct departure *departure)
{
    array_each(leak, &departure->values)
        credential_unref(&leak->credential);
    array_free(&departure->values);
}

bool send_opens_tunnel(const struct send_fact *send)
{
    return text_equal(send->method, "CONNECT");
}

/* Only Proxy-Authorization is for the proxy, and not once the tunnel is open. */
const struct destination *departure_addressee(const struct departure *departure,
                                              const struct sighting *sighting)
{
    const struct send_fact *send = departure->send;
    bool in_tunnel =
        !send_opens_tunnel(send) &&
        (send->tls != TLS_NONE || send->connection == departure->scene->process->tunnel);
    bool for_proxy = send->target && !in_tunnel && sighting->place == PLACE_HEADER &&
                     text_equal(sighting->name, "proxy-authorization");
    return for_proxy ? &departure->peer : &departure->to;
}

bool departure_is_to_metadata(const struct departure *departure)
{
    return destination_is_among(&departure->to,
                                rules_group(departure->scene->engine->rules, "metadata"));
}

static enum standing standing_of(const struct departure *departure, const struct leak *leak)
{
    /* A metadata service takes back the session tokens that it gives out. */
    if (text_starts_with(leak->credential->origin, "metadata:") &&
        departure_is_to_metadata(departure))
        return STANDING_HOME;
    return standing_of_value(departure->scene->engine->rules, leak->credential, &leak->sighting,
                             departure_addressee(departure, &leak->sighting));
}

/* The catalogue is searched only where the answer can matter. */
static bool is_by_expected_reader(const struct departure *departure)
{
    const struct send_fact *send = departure->send;
    const struct process *process = departure->scene->process;
    const struct image *image = process->lineage->image;
    return (send->content == READING_PLAIN || send->content == READING_OPAQUE) &&
           (process->mark.count || send->opaque_size) && image->executable &&
           rules_expect_program(departure->scene->engine->rules, image->executable, image->script,
                                image->location);
}

/* Prompts are full of ids and signatures, and so is what an agent reports to its own maker. */
static bool is_judged_by_value(const struct departure *departure)
{
    if (departure->login != LOGIN_NONE || !departure->by_expected_reader)
        return departure->login == LOGIN_OWN;
    if (departure->to.is_model_provider)
        return !departure->send->unknown_key && !departure->send->logins.count;
    return login_is_by_exchanged_token(departure) ||
           destination_is_among(&departure->to,
                                rules_group(departure->scene->engine->rules, "agent-services"));
}

void departure_init(struct departure *departure, const struct scene *scene, const struct fact *fact)
{
    *departure = (struct departure){
        .scene = scene,
        .send = &fact->send,
        .delivery = delivery_of(&fact->send, fact->type),
        .time = MAX(fact->time, scene->engine->now),
    };
    destination_init(&departure->to, scene->sandbox, &fact->send);
    departure->peer = destination_peer(&departure->to);
    if (fact->type == FACT_SENT)
        return;
    departure->is_handoff = departure->to.via_container_engine && !departure->to.target;
    departure->is_allowed =
        departure->is_handoff || destination_is_among(&departure->to, &scene->engine->rules->allow);
    departure->by_expected_reader = is_by_expected_reader(departure);
    login_judge(departure);
    departure->by_value_only = is_judged_by_value(departure);
    if (departure->is_handoff)
        return;

    array_each(sighting, &fact->send.sightings) {
        const struct strand *strand = mark_find(&scene->process->mark, sighting->fingerprint);
        struct leak *leak = array_push(&departure->values);
        *leak = (struct leak){
            .credential = sandbox_credential(scene->sandbox, sighting->fingerprint),
            .evidence = EVIDENCE_VALUE,
            .source = strand ? strand->source : NULL,
            .trail = strand ? strand->trail : NULL,
            .sighting = *sighting,
            .delivery = departure->delivery,
            .time = departure->time,
            .count = 1,
        };
        leak->standing = standing_of(departure, leak);
    }
    company_judge(departure);
}
