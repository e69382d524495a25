#include "engine/detect/field.h"

#include <inttypes.h>
#include <stdio.h>

static bool show(const struct field_visitor *visitor, const char *value)
{
    return value && visitor->visit(value, visitor->context);
}

static bool show_number(const struct field_visitor *visitor, unsigned number)
{
    char text[16];
    snprintf(text, sizeof(text), "%u", number);
    return show(visitor, text);
}

const char *topic_name(unsigned topic)
{
    static const char *const names[] = {"leak", "use", "alert"};
    return topic < FACT_TYPES ? fact_type_name(topic) : names[topic - FACT_TYPES];
}

static bool show_ancestors(const struct field_visitor *visitor, const struct lineage *lineage)
{
    while ((lineage = lineage->parent)) {
        if (show(visitor, lineage->image->executable) || show(visitor, lineage->image->script))
            return true;
    }
    return false;
}

/* The whole line first, then each argument. */
static bool show_args(const struct field_visitor *visitor, const struct strings *args)
{
    _cleanup_(buffer_free) struct buffer line = {0};
    array_each(arg, args)
        buffer_format(&line, "%s%s", arg == args->items ? "" : " ", *arg);
    if (show(visitor, line.data))
        return true;
    array_each(arg, args) {
        if (show(visitor, *arg))
            return true;
    }
    return false;
}

static bool show_credentials(const struct field_visitor *visitor,
                             const struct credentials *credentials, enum field field)
{
    array_each(credential, credentials) {
        char fingerprint[17];
        const char *value = field == FIELD_ORIGIN ? (*credential)->origin : (*credential)->kind;
        if (field == FIELD_FINGERPRINT) {
            snprintf(fingerprint, sizeof(fingerprint), "%016" PRIx64, (*credential)->fingerprint);
            value = fingerprint;
        }
        if (show(visitor, value))
            return true;
    }
    return false;
}

static bool show_groups(const struct field_visitor *visitor, const struct rules *rules,
                        const struct destination *to)
{
    array_each(group, &rules->groups) {
        if (destination_aims_at(to, &group->hosts) && show(visitor, group->name))
            return true;
    }
    return false;
}

/* Each host that the request names in a URL, and the groups that it is in. */
static bool show_fetches(const struct field_visitor *visitor, const struct rules *rules,
                         const struct observation *seen)
{
    array_each(url, &seen->to->send->urls) {
        uint16_t port = 0;
        _cleanup_free_ char *host = host_split(*url, &port);
        if (!host)
            continue;
        if (show(visitor, host))
            return true;
        const struct address *address = resolved_address(&seen->sandbox->names, host);
        array_each(group, &rules->groups) {
            if (hosts_match(&group->hosts, host, address, port) && show(visitor, group->name))
                return true;
        }
    }
    return false;
}

static bool show_host(const struct field_visitor *visitor, const struct destination *to)
{
    char address[ADDRESS_TEXT_MAX];
    if (destination_name(to))
        return show(visitor, destination_name(to));
    if (address_is_set(&to->send->address))
        return show(visitor, address_format(&to->send->address, address));
    return show(visitor, to->send->socket_path);
}

/* Under a lease each host is allowed only as far as a grant goes. */
static bool is_allowed(const struct rules *rules, const struct observation *seen)
{
    const struct destination *to = seen->to;
    bool is_beyond_lease = to->send->blocked && address_is_set(&to->send->client);
    return !is_beyond_lease &&
           destination_is_among(to, sandbox_allowed(seen->sandbox, rules, seen->lineage));
}

static bool show_of_destination(const struct field_visitor *visitor, const struct rules *rules,
                                const struct observation *seen, enum field field)
{
    const struct destination *to = seen->to;
    switch (field) {
    case FIELD_DESTINATION:
        return show_host(visitor, to);
    case FIELD_GROUP:
        return show_groups(visitor, rules, to);
    case FIELD_PORT:
        return destination_port(to) && show_number(visitor, destination_port(to));
    case FIELD_ALLOWED:
        return show(visitor, is_allowed(rules, seen) ? "true" : "false");
    case FIELD_METHOD:
        return show(visitor, to->send->method);
    case FIELD_PATH:
        return show(visitor, to->send->path);
    case FIELD_REFUSAL:
        return show(visitor, to->send->refusal);
    case FIELD_EXIT:
        return show(visitor, exit_type_name(to->send->exit));
    default:
        return false;
    }
}

bool field_visit(const struct field_visitor *visitor, const struct rules *rules,
                 const struct observation *seen, enum field field)
{
    static const char *const outcomes[] = {NULL, "success", "failure"};
    const struct process_image *image = seen->lineage->image;
    const struct leak *leak = seen->leak;
    if (field_is_of_container(field)) {
        const struct container *container = sandbox_container(seen->sandbox, seen->lineage);
        return container &&
               container_visit_field(container, field, visitor->visit, visitor->context);
    }
    switch (field) {
    case FIELD_FACT:
        return show(visitor, topic_name(seen->topic));
    case FIELD_RULE:
        return seen->rule && show(visitor, seen->rule->id);
    case FIELD_SANDBOX:
        return show(visitor, seen->sandbox->id);
    case FIELD_USER:
        return show(visitor, image->user) ||
               (image->executable && show_number(visitor, image->uid));
    case FIELD_EXECUTABLE:
        return show(visitor, image->executable);
    case FIELD_SCRIPT:
        return show(visitor, image->script);
    case FIELD_ANCESTOR:
        return show_ancestors(visitor, seen->lineage);
    case FIELD_ARGS:
        return show_args(visitor, &image->args);
    case FIELD_CREDENTIAL:
        return (seen->read && show(visitor, seen->read->kind)) ||
               show_credentials(visitor, &seen->credentials, field);
    case FIELD_ORIGIN:
        return seen->origin ? show(visitor, seen->origin)
                            : show_credentials(visitor, &seen->credentials, field);
    case FIELD_FINGERPRINT:
        return show_credentials(visitor, &seen->credentials, field);
    case FIELD_EXPECTED:
        return show(visitor, seen->expected);
    case FIELD_SOURCE:
        return seen->read && show(visitor, source_type_name(seen->read->source));
    case FIELD_OUTCOME:
        return show(visitor, outcomes[seen->delivery.outcome]);
    case FIELD_FETCHES:
        return seen->to && show_fetches(visitor, rules, seen);
    case FIELD_EVIDENCE:
        return show(visitor, evidence_name(leak ? leak->evidence : EVIDENCE_BEHAVIOR));
    case FIELD_ENCODING:
        return leak && show(visitor, leak->sighting.encoding);
    case FIELD_CONTENT:
        return show(visitor, seen->content);
    case FIELD_LOGIN:
        return show(visitor, seen->login);
    case FIELD_STANDING:
        return leak && show(visitor, standing_name(leak->standing));
    default:
        return seen->to && show_of_destination(visitor, rules, seen, field);
    }
}
