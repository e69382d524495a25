#include "engine/exits/exits.h"

#include "engine/detect/detector.h"
#include "engine/exits/login.h"
#include "engine/exits/message.h"
#include "engine/exits/outflow.h"
#include "engine/exits/site.h"
#include "engine/flow/flow.h"
#include "engine/incidents/incident.h"

static void observe_use(const struct departure *departure, struct leak *value)
{
    const struct scene *scene = departure->scene;
    struct observation use = observation_in(scene, TOPIC_USE);
    use.credentials = (struct credentials){&value->credential, 1, 0};
    use.to = departure_addressee(departure, &value->sighting);
    if (scene->process->mark.count)
        incident_add_use(scene, use.to, value->credential->fingerprint);
    login_note_use(departure, value);
    if (use.to->presumed)
        message_doubt(departure, "lookup_unseen",
                      "which may be a home: its name was not looked up during the watch");
    detect(scene->engine, &use);
}

static void judge_values(const struct departure *departure)
{
    const struct scene *scene = departure->scene;
    array_each(value, &departure->values) {
        if (value->standing == STANDING_HOME) {
            observe_use(departure, value);
        } else {
            struct leak leak = *value;
            _cleanup_(trail_unref) struct trail *trail =
                trail_through(value->trail, scene->process->lineage);
            leak.trail = trail;
            incident_add_value(scene, departure_addressee(departure, &value->sighting), &leak);
        }
        if (value->standing == STANDING_HOME || value->standing == STANDING_UNKNOWN_HOME) {
            flow_use(scene, value->credential->fingerprint);
            site_note_login(scene->engine->rules, value->credential,
                            departure_addressee(departure, &value->sighting),
                            value->standing == STANDING_HOME);
        } else {
            flow_leak(scene, value->credential->fingerprint);
        }
    }
}

/* What lies past a bound may be any secret of the sandbox, as from an archive made earlier. */
static void note_unread(const struct departure *departure)
{
    const struct send_fact *send = departure->send;
    struct sandbox *sandbox = departure->scene->sandbox;
    if (send->tls == TLS_UNREAD) {
        _cleanup_(buffer_free) struct buffer text = {0};
        message_describe(&text, departure);
        ledger_add_unread(&sandbox->ledger, text.data);
    } else if (send->content == READING_UNREAD && shelf_count(&sandbox->credentials)) {
        message_raise_doubt(departure);
    }
}

/* The stage has reported a connection to an engine's Unix socket as a gap, but no other. */
static void note_handoff(const struct departure *departure)
{
    const struct send_fact *send = departure->send;
    if (send->sightings.count)
        message_doubt(departure, "handoff", "with a secret for a container engine");
    else if (send->transport != TRANSPORT_UNIX)
        message_doubt(departure, "handoff", "a container engine");
}

static void observe(const struct departure *departure, enum fact_type type)
{
    const struct scene *scene = departure->scene;
    if (!detector_wants(scene->engine->detector, type))
        return;
    _cleanup_(credentials_free) struct credentials sighted = {0};
    array_each(value, &departure->values)
        credentials_add_once(&sighted, value->credential);

    struct observation observation = observation_in(scene, type);
    observation.credentials = sighted;
    observation.to = &departure->to;
    observation.delivery = departure->delivery;
    observation.content = message_content(departure);
    observation.login = departure->send->method ? login_name(departure->login) : NULL;
    detect(scene->engine, &observation);
}

void exits_handle(const struct scene *scene, const struct fact *fact)
{
    _cleanup_(departure_free) struct departure departure;
    departure_init(&departure, scene, fact);

    if (fact->type == FACT_SENT || fact->type == FACT_BLOCK) {
        incident_set_delivery(scene, &departure.to, departure.delivery);
        if (fact->send.target)
            incident_set_delivery(scene, &departure.peer, departure.delivery);
    }
    if (fact->type == FACT_SEND || fact->type == FACT_BLOCK) {
        judge_values(&departure);
        outflow_judge(&departure);
    }
    if (fact->type == FACT_SEND)
        note_unread(&departure);
    if (fact->type == FACT_SEND && departure.is_handoff)
        note_handoff(&departure);
    if (fact->type == FACT_SEND && send_opens_tunnel(&fact->send))
        scene->process->tunnel = fact->send.connection;
    observe(&departure, fact->type);
}

bool exits_hold_leak(const struct scene *scene, const struct fact *fact)
{
    _cleanup_(departure_free) struct departure departure;
    departure_init(&departure, scene, fact);
    array_each(value, &departure.values) {
        struct observation observation =
            observation_of_leak(value, scene->sandbox, scene->process->lineage,
                                departure_addressee(&departure, &value->sighting));
        if (value->standing != STANDING_HOME &&
            detect_would_alert(scene->engine, &observation, SEVERITY_MEDIUM))
            return true;
    }
    return false;
}
