#include "report/destinations.h"

#include "base/table.h"
#include "report/short_list.h"

#define DESTINATIONS_FIRST 2000
#define DESTINATIONS_MAX 8000
#define NAMES_MAX 16384

/*
 * A table's key, so it must have no padding. A server's clients have a new port for each
 * connection, so their port is 0 here.
 */
struct destination_id {
    struct address address;
    uint32_t port;
    uint32_t exit;
    uint64_t name; /* a hash, for a host of the broker's, whose address is not known */
};

struct report_destination {
    struct destination_id key;
    struct strings names;   /* that a resolver gave, or that were asked of one */
    struct strings claimed; /* the names that requests claimed */
    struct strings alerts;  /* ids */
    uint64_t connects, sends, refused;
    bool tls_read, tls_unread;
};

struct destinations {
    struct table *by_id;
    struct table *names; /* the latest for each address */
    uint64_t hidden;     /* connections and sends that the table had no room for */
};

static void destination_free(void *value)
{
    struct report_destination *destination = value;
    strings_free(&destination->names);
    strings_free(&destination->claimed);
    strings_free(&destination->alerts);
    free(destination);
}

struct destinations *destinations_new(void)
{
    struct destinations *destinations = xalloc(sizeof(*destinations));
    destinations->by_id = table_new(DESTINATIONS_MAX, destination_free);
    destinations->names = table_new(NAMES_MAX, free);
    return destinations;
}

static uint64_t id_of_name(bool brokered, enum exit_type exit, const char *name)
{
    return brokered && exit == EXIT_NETWORK && name ? keyed_hash(TEXT_KEY(name)) : 0;
}

static struct report_destination *find_or_add(struct destinations *destinations,
                                              struct destination_id key, size_t limit)
{
    key.port = key.exit == EXIT_RESPONSE ? 0 : key.port;
    struct report_destination *destination = table_peek(destinations->by_id, KEY(key));
    if (destination || table_count(destinations->by_id) >= limit)
        return destination;
    destination = xalloc(sizeof(*destination));
    destination->key = key;
    return table_put(destinations->by_id, KEY(key), destination);
}

static void add_send(struct destinations *destinations, enum fact_type type,
                     const struct send_fact *send)
{
    struct destination_id id = {send->address, send->port, send->exit,
                                id_of_name(send->brokered, send->exit, send->host)};
    struct report_destination *to = find_or_add(destinations, id, DESTINATIONS_FIRST);
    if (!to) {
        destinations->hidden++;
        return;
    }
    to->connects += type == FACT_CONNECT;
    to->sends += type == FACT_SEND;
    /* The broker reports a refusal as a block too, after the send or the connect. */
    to->refused += send->brokered
                       ? type != FACT_BLOCK && send->blocked
                       : (type == FACT_BLOCK && !send->would_block) || send->blocked || send->error;
    if (id.name)
        short_list_add(&to->names, send->host);
    to->tls_read |= send->tls == TLS_READ;
    to->tls_unread |= send->tls == TLS_UNREAD;
    short_list_add(&to->names, send->question ?: send->socket_path ?: table_get(destinations->names, KEY(send->address)));
    short_list_add(&to->claimed, send->target ?: send->host ?: send->sni);
}

void destinations_add_fact(struct destinations *destinations, const struct fact *fact)
{
    if (fact->type == FACT_NAME && strlen(fact->name.name) < SHORT_LIST_TEXT_MAX)
        table_put(destinations->names, KEY(fact->name.address), xstrdup(fact->name.name));
    else if (fact->type == FACT_CONNECT || fact->type == FACT_SEND || fact->type == FACT_BLOCK)
        add_send(destinations, fact->type, &fact->send);
}

void destinations_add_alert(struct destinations *destinations, const struct alert *alert)
{
    const struct alert_destination *to = &alert->destination;
    if (!alert->has_exit)
        return;
    struct destination_id id = {to->address, to->port, alert->exit,
                                id_of_name(to->brokered, alert->exit, to->domain)};
    struct report_destination *destination = find_or_add(destinations, id, DESTINATIONS_MAX);
    if (!destination)
        return;
    strings_add(&destination->alerts, alert->id);
    short_list_add(&destination->names, to->domain);
}

void destinations_write(const struct destinations *destinations, struct json_writer *json)
{
    json_unsigned(json, "hiddenSends", destinations->hidden);
    json_open_list(json, "destinations");
    table_each(entry, destinations->by_id) {
        const struct report_destination *to = table_value(entry);
        char address[ADDRESS_TEXT_MAX];
        json_open(json, NULL);
        json_text(json, "exit", exit_type_name(to->key.exit));
        if (address_is_set(&to->key.address))
            json_text(json, "ip", address_format(&to->key.address, address));
        json_unsigned(json, "port", to->key.port);
        short_list_write(json, "names", &to->names);
        short_list_write(json, "claimed", &to->claimed);
        short_list_write(json, "alerts", &to->alerts);
        json_unsigned(json, "connects", to->connects);
        json_unsigned(json, "sends", to->sends);
        json_unsigned(json, "refused", to->refused);
        json_text(json, "tls", to->tls_unread ? "unread" : to->tls_read ? "read" : NULL);
        json_close(json);
    }
    json_close_list(json);
}

void destinations_free(struct destinations **destinations)
{
    struct destinations *taken = take_ptr(*destinations);
    if (!taken)
        return;
    table_free(&taken->by_id);
    table_free(&taken->names);
    free(taken);
}
