/* The records of --events, and of the broker's audit: the fact as a trace has it, and what ECS has
 * fields for. */
#include "output/ecs/fields.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "facts/codec.h"

static const struct {
    const char *category, *type, *message;
} classes[FACT_TYPES] = {
    [FACT_START] = {"host", "start", "the watch began"},
    [FACT_RULES] = {"configuration", "change", "rules were loaded"},
    [FACT_SANDBOX] = {"host", "start", "a sandbox began"},
    [FACT_SANDBOX_END] = {"host", "end", "a sandbox ended"},
    [FACT_CONTAINER] = {"host", "info", "a container was identified"},
    [FACT_CREDENTIAL] = {"configuration", "info", "a credential was learned"},
    [FACT_FORK] = {"process", "start", "a process was forked"},
    [FACT_EXEC] = {"process", "start", "a program was started"},
    [FACT_ARGS] = {"process", "change", "a secret was taken out of a program's arguments"},
    [FACT_EXIT] = {"process", "end", "a process ended"},
    [FACT_OPEN] = {"file", "access", "a credential file was opened"},
    [FACT_READ] = {"file", "access", "a source of credentials was read"},
    [FACT_GETENV] = {"process", "access", "a secret variable was looked up"},
    [FACT_PUT] = {"process", "info", "data was written to a channel"},
    [FACT_TAKE] = {"process", "info", "data was read from a channel"},
    [FACT_RESET] = {"process", "info", "a channel was emptied"},
    [FACT_NAME] = {"network", "protocol", "a name was resolved"},
    [FACT_CONNECT] = {"network", "connection", "a connection was made"},
    [FACT_SEND] = {"network", "info", "data was sent to an exit"},
    [FACT_SENT] = {"network", "info", "a send ended"},
    [FACT_BLOCK] = {"network", "denied", "a send was blocked"},
    [FACT_REQUEST] = {"network", "access", "the broker was sent a request"},
    [FACT_GAP] = {"host", "info", "something was lost or not seen"},
    [FACT_END] = {"host", "end", "the watch ended"},
};

static const char *outcome_of(const struct fact *fact)
{
    if (fact->type == FACT_OPEN)
        return fact->read.error ? "failure" : "success";
    if (fact->type == FACT_CONNECT || fact->type == FACT_SENT || fact->type == FACT_REQUEST)
        return fact->send.error ? "failure" : "success";
    return NULL;
}

static void add_process(struct ecs *ecs, const struct fact *fact, const char *executable)
{
    json_open(&ecs->json, "process");
    ecs_process_identity(ecs, fact->process, executable);
    if (fact->type == FACT_EXEC)
        ecs_process_command(ecs, fact->exec.directory, &fact->exec.args);
    if (fact->type == FACT_EXIT && WIFEXITED(fact->exit.status))
        json_signed(&ecs->json, "exit_code", WEXITSTATUS(fact->exit.status));
    if (fact->type == FACT_FORK || fact->type == FACT_EXEC) {
        json_open(&ecs->json, "parent");
        ecs_process_identity(ecs, fact->type == FACT_FORK ? fact->fork.parent : fact->exec.parent,
                             NULL);
        json_close(&ecs->json);
    }
    json_close(&ecs->json);
}

static void add_answer(struct ecs *ecs, const struct name_fact *name)
{
    char text[ADDRESS_TEXT_MAX];
    const char *address = address_format(&name->address, text);
    json_open(&ecs->json, "dns");
    ecs_nested(ecs, "question", "name", name->name);
    json_texts(&ecs->json, "resolved_ip", &address, 1);
    json_close(&ecs->json);
}

static void add_send(struct ecs *ecs, const struct send_fact *send)
{
    ecs_destination(ecs, send->exit,
                    &(struct alert_destination){.address = send->address,
                                                .port = send->port,
                                                .domain = send->question
                                                              ?: send->brokered ? send->host
                                                                                : NULL,
                                                .socket_path = send->socket_path,
                                                .transport = send->transport,
                                                .tls = send->tls,
                                                .method = send->method,
                                                .path = send->path,
                                                .client = send->client,
                                                .status = send->status});
}

static void add_subject(struct ecs *ecs, const struct fact *fact)
{
    switch (fact->type) {
    case FACT_EXEC:
        return ecs_user(ecs, fact->exec.uid, fact->exec.user);
    case FACT_OPEN:
    case FACT_READ:
        return ecs_file(ecs, fact->read.origin);
    case FACT_NAME:
        return add_answer(ecs, &fact->name);
    case FACT_CONNECT:
    case FACT_SEND:
    case FACT_SENT:
    case FACT_BLOCK:
    case FACT_REQUEST:
        return add_send(ecs, &fact->send);
    default:
        return;
    }
}

void ecs_fact(struct ecs *ecs, const struct numbered_fact *numbered)
{
    struct json_writer *json = &ecs->json;
    const struct fact *fact = numbered->fact;
    _cleanup_free_ char *id =
        xformat("%s-fact-%" PRIu64, ecs->record->watch->id ?: "", numbered->number);

    ecs_open_event(ecs, classes[fact->type].message,
                   &(struct ecs_event){"event", classes[fact->type].category,
                                       classes[fact->type].type, fact_type_name(fact->type), id});
    json_unsigned(json, "sequence", numbered->number);
    json_text(json, "outcome", outcome_of(fact));
    json_close(json);

    if (fact->process.pid)
        add_process(ecs, fact, numbered->executable);
    add_subject(ecs, fact);

    ecs_open_own(ecs, fact->sandbox);
    if (fact->type == FACT_REQUEST) {
        json_bool(json, "blocked", fact->send.blocked);
        json_text(json, "refusal", fact->send.refusal);
    }
    if (ecs->detail == DETAIL_FULL)
        fact_encode(json, "fact", fact);
    json_close(json);
}
