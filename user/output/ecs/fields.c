#include "output/ecs/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define ECS_VERSION "9.4.0"
/* RFC 3339 has four digits for a year, and nanoseconds in 64 bits end before that. */
#define EXPIRY_MAX (UINT64_MAX / SECOND)

void ecs_nested(struct ecs *ecs, const char *object, const char *key, const char *text)
{
    if (!text)
        return;
    json_open(&ecs->json, object);
    json_text(&ecs->json, key, text);
    json_close(&ecs->json);
}

void ecs_open_event(struct ecs *ecs, const char *message, const struct ecs_event *event)
{
    struct json_writer *json = &ecs->json;
    const struct watch_info *watch = ecs->record->watch;
    char time[CLOCK_TEXT_MAX];

    json_text(json, "@timestamp", clock_format(ecs->record->time, time));
    json_text(json, "message", message);
    ecs_nested(ecs, "host", "name", watch->host);
    if (ecs->detail > DETAIL_BARE) {
        ecs_nested(ecs, "ecs", "version", ECS_VERSION);
        json_open(json, "agent");
        json_text(json, "type", "credtrace");
        json_text(json, "version", watch->version);
        json_text(json, "ephemeral_id", watch->id);
        json_close(json);
    }

    json_open(json, "event");
    json_text(json, "kind", event->kind);
    json_texts(json, "category", &event->category, 1);
    json_texts(json, "type", &event->type, 1);
    json_text(json, "action", event->action);
    json_text(json, "id", event->id);
    json_text(json, "module", "credtrace");
}

void ecs_open_own(struct ecs *ecs, const char *sandbox)
{
    json_open(&ecs->json, "credtrace");
    json_text(&ecs->json, "sandbox", sandbox);
    if (ecs->shortened)
        json_bool(&ecs->json, "shortened", true);
    if (ecs->detail > DETAIL_BARE)
        json_text(&ecs->json, "sensor", ecs->record->watch->sensor);
}

void ecs_process_identity(struct ecs *ecs, struct process_id id, const char *executable)
{
    json_unsigned(&ecs->json, "pid", id.pid);
    json_text(&ecs->json, "executable", executable);
    if (ecs->detail == DETAIL_BARE)
        return;

    char entity[128];
    snprintf(entity, sizeof(entity), "%" PRIu64 "-%" PRIu64 "-%.16s", id.pid, id.start,
             ecs->record->watch->id ?: "");
    json_text(&ecs->json, "entity_id", entity);
    json_text(&ecs->json, "name", executable ? path_basename(executable) : NULL);
}

void ecs_process_command(struct ecs *ecs, const char *directory, const text_list *args)
{
    json_text(&ecs->json, "working_directory", directory);
    if (!args->count)
        return;
    json_texts(&ecs->json, "args", args->items, MIN(args->count, ecs->args_max));
    json_unsigned(&ecs->json, "args_count", args->count);
}

static void add_credential(struct ecs *ecs, const struct alert_credential *credential)
{
    struct json_writer *json = &ecs->json;
    char time[CLOCK_TEXT_MAX];

    json_open(json, NULL);
    json_text(json, "kind", credential->kind);
    json_text(json, "origin", credential->origin);
    json_hex(json, "fingerprint", credential->fingerprint);
    if (credential->decoy)
        json_bool(json, "decoy", true);
    if (ecs->detail > DETAIL_BARE) {
        json_text(json, "label", credential->label);
        json_text(json, "key_id", credential->key_id);
        json_text(json, "subject", credential->subject);
        if (credential->expires)
            json_text(json, "expires",
                      clock_format(MIN(credential->expires, EXPIRY_MAX) * SECOND, time));
        json_text(json, "encoding", credential->encoding);
    }
    if (ecs->detail == DETAIL_FULL) {
        json_text(json, "title", credential->title);
        json_text(json, "rotate", credential->rotate);
    }
    json_close(json);
}

void ecs_credentials(struct ecs *ecs, const struct alert_credential *credentials, size_t count)
{
    json_open_list(&ecs->json, "credentials");
    for (size_t i = 0; i < MIN(count, ecs->list_max); i++)
        add_credential(ecs, &credentials[i]);
    json_close_list(&ecs->json);
    if (count > ecs->list_max)
        json_unsigned(&ecs->json, "credentials_omitted", count - ecs->list_max);
}

void ecs_user(struct ecs *ecs, uint32_t uid, const char *name)
{
    json_open(&ecs->json, "user");
    json_digits(&ecs->json, "id", uid);
    json_text(&ecs->json, "name", name);
    json_close(&ecs->json);
}

void ecs_file(struct ecs *ecs, const char *origin)
{
    if (origin && text_starts_with(origin, "file:"))
        ecs_nested(ecs, "file", "path", origin + strlen("file:"));
}

static void add_protocols(struct ecs *ecs, enum exit_type exit, const struct alert_destination *to)
{
    struct json_writer *json = &ecs->json;
    if (to->transport == TRANSPORT_TCP || to->transport == TRANSPORT_UDP) {
        json_open(json, "network");
        json_text(json, "transport", transport_name(to->transport));
        if (exit == EXIT_DNS || to->method || to->tls)
            json_text(json, "protocol", exit == EXIT_DNS ? "dns" : to->method ? "http" : "tls");
        json_close(json);
    }
    if (exit == EXIT_DNS && to->domain) {
        json_open(json, "dns");
        ecs_nested(ecs, "question", "name", to->domain);
        json_close(json);
    }
    if (to->method || to->status) {
        json_open(json, "http");
        ecs_nested(ecs, "request", "method", to->method);
        if (to->status) {
            json_open(json, "response");
            json_unsigned(json, "status_code", to->status);
            json_close(json);
        }
        json_close(json);
    }
    ecs_nested(ecs, "url", "path", to->path);
}

void ecs_destination(struct ecs *ecs, enum exit_type exit, const struct alert_destination *to)
{
    struct json_writer *json = &ecs->json;
    char address[ADDRESS_TEXT_MAX];
    if (address_is_set(&to->client))
        ecs_nested(ecs, "source", "ip", address_format(&to->client, address));
    if (!address_is_set(&to->address) && !to->domain && !to->socket_path)
        return;

    json_open(json, "destination");
    if (address_is_set(&to->address))
        json_text(json, "ip", address_format(&to->address, address));
    if (to->port)
        json_unsigned(json, "port", to->port);
    json_text(json, "domain", to->domain);
    json_text(json, "address", to->socket_path);
    json_close(json);
    if (ecs->detail > DETAIL_BARE)
        add_protocols(ecs, exit, to);
}
