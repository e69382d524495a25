#include "output/ecs/fields.h"

static const unsigned severity_scores[SEVERITIES] = {
    [SEVERITY_LOW] = 21,
    [SEVERITY_MEDIUM] = 47,
    [SEVERITY_HIGH] = 73,
    [SEVERITY_CRITICAL] = 99,
};
static const char *const outcomes[] = {
    [OUTCOME_UNKNOWN] = "unknown",
    [OUTCOME_SUCCESS] = "success",
    [OUTCOME_FAILURE] = "failure",
};

static void add_rule(struct ecs *ecs, const struct rule *rule)
{
    struct json_writer *json = &ecs->json;
    json_open(json, "rule");
    json_text(json, "id", rule->id);
    if (ecs->detail == DETAIL_FULL)
        json_text(json, "name", rule->title);
    json_close(json);

    if (!rule->attack.count || ecs->detail == DETAIL_BARE)
        return;
    json_open(json, "threat");
    json_text(json, "framework", "MITRE ATT&CK");
    json_open(json, "technique");
    json_texts(json, "id", (const char *const *)rule->attack.items, rule->attack.count);
    json_close(json);
    json_close(json);
}

static void add_process(struct ecs *ecs, const struct alert *alert)
{
    const struct alert_process *process = &alert->process, *parent = alert->ancestors.items;
    if (!process->id.pid)
        return;

    json_open(&ecs->json, "process");
    ecs_process_identity(ecs, process->id, process->executable);
    if (ecs->detail > DETAIL_BARE)
        ecs_process_command(ecs, process->directory, &process->args);
    if (ecs->detail == DETAIL_FULL && alert->ancestors.count) {
        json_open(&ecs->json, "parent");
        ecs_process_identity(ecs, parent->id, parent->executable);
        ecs_process_command(ecs, parent->directory, &parent->args);
        json_close(&ecs->json);
    }
    json_close(&ecs->json);

    /* Without an exec the user is unknown, and must not pass for root. */
    if (process->executable && ecs->detail > DETAIL_BARE)
        ecs_user(ecs, process->uid, process->user);
}

static void add_path(struct ecs *ecs, const struct alert *alert)
{
    struct json_writer *json = &ecs->json;
    json_open_list(json, "path");
    array_each(hop, &alert->path) {
        json_open(json, NULL);
        json_text(json, "type", hop->type);
        json_text(json, "name", hop->name);
        if (hop->process.pid)
            json_unsigned(json, "pid", hop->process.pid);
        json_close(json);
    }
    json_close_list(json);
}

static void add_ancestors(struct ecs *ecs, const struct alert *alert)
{
    struct json_writer *json = &ecs->json;
    json_open_list(json, "ancestors");
    for (size_t i = 0; i < MIN(alert->ancestors.count, ecs->args_max); i++) {
        const struct alert_process *ancestor = &alert->ancestors.items[i];
        json_open(json, NULL);
        json_unsigned(json, "pid", ancestor->id.pid);
        json_text(json, "executable", ancestor->executable);
        json_text(json, "script", ancestor->script);
        json_texts(json, "args", ancestor->args.items, MIN(ancestor->args.count, ecs->args_max));
        json_close(json);
    }
    json_close_list(json);
}

static void add_own_fields(struct ecs *ecs, const struct alert *alert)
{
    struct json_writer *json = &ecs->json;
    json_text(json, "severity", severity_name(alert->severity));
    json_text(json, "evidence", evidence_name(alert->evidence));
    json_text(json, "exit", alert->has_exit ? exit_type_name(alert->exit) : NULL);
    json_text(json, "encoding", alert->encoding);
    json_bool(json, "blocked", alert->blocked);
    if (alert->would_block)
        json_bool(json, "would_block", true);
    if (alert->masked)
        json_bool(json, "masked", true);
    json_text(json, "refusal", alert->refusal);
    json_text(json, "incident", alert->incident);
    json_unsigned(json, "count", alert->count);
    ecs_credentials(ecs, alert->credentials.items, alert->credentials.count);
    if (ecs->detail == DETAIL_BARE)
        return;

    add_path(ecs, alert);
    json_text(json, "proof", alert->proof);
    json_text(json, "script", alert->process.script);
    json_text(json, "standing", alert->standing);
    json_text(json, "claimed_host", alert->destination.claimed);
    json_text(json, "proxy", alert->destination.proxy);
    json_text(json, "tls", alert->destination.tls ? tls_state_name(alert->destination.tls) : NULL);
    if (ecs->detail == DETAIL_FULL) {
        json_text(json, "advice", alert->advice);
        add_ancestors(ecs, alert);
    }
}

void ecs_alert(struct ecs *ecs, const struct alert *alert)
{
    ecs_open_event(ecs, alert->message,
                   &(struct ecs_event){"alert", "intrusion_detection",
                                       alert->blocked ? "denied" : "info", "alert", alert->id});
    json_unsigned(&ecs->json, "severity", severity_scores[alert->severity]);
    json_text(&ecs->json, "outcome", outcomes[alert->outcome]);
    json_close(&ecs->json);

    add_rule(ecs, alert->rule);
    add_process(ecs, alert);
    ecs_container(ecs, alert->container);
    if (ecs->detail == DETAIL_FULL && alert->credentials.count)
        ecs_file(ecs, alert->credentials.items[0].origin);
    ecs_destination(ecs, alert->exit, &alert->destination);

    ecs_open_own(ecs, alert->sandbox);
    add_own_fields(ecs, alert);
    json_close(&ecs->json);
}
