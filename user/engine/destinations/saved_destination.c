#include "engine/destinations/saved_destination.h"

#include "base/text.h"
#include "engine/destinations/dns_query.h"

/* Makes a borrowed string point to a copy. */
static void keep(struct saved_destination *where, const char **text)
{
    if (*text)
        *text = *array_push(&where->texts) = xstrdup(*text);
}

static void copy(struct saved_destination *where, const struct destination *to)
{
    struct send_fact *send = &where->send;
    *send = *to->send;
    send->urls = (text_list){0};
    send->sightings = (sighting_list){0};
    send->logins = send->attached = send->masked = (fingerprint_list){0};
    where->to = *to;
    where->to.send = send;

    const char **texts[] = {
        &send->socket_path, &send->question,      &send->sni,           &send->host,
        &send->target,      &send->method,        &send->path,          &where->to.chosen,
        &where->to.target,  &where->to.claims[0], &where->to.claims[1], &send->domain,
        &send->relay,       &send->unread,        &send->signed_by,     &send->refusal,
        &send->reason,
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        keep(where, texts[i]);
    for (size_t i = 0; i < to->name_count; i++)
        keep(where, &where->to.names[i]);
    for (size_t i = 0; i < to->synonym_count; i++)
        keep(where, &where->to.synonyms[i]);
}

static const char *unvouched_claim(const struct destination *to)
{
    if (to->target && !to->relayed)
        return to->target;
    for (size_t i = 0; i < ARRAY_SIZE(to->claims); i++) {
        if (to->claims[i] && !text_equal(to->claims[i], to->target ?: to->chosen))
            return to->claims[i];
    }
    return NULL;
}

static const char *name_proxy(struct saved_destination *where)
{
    if (where->send.socket_path)
        return where->send.socket_path;
    char address[ADDRESS_TEXT_MAX];
    struct buffer proxy = {0};
    format_endpoint(&proxy, where->to.names[0] ?: address_format(&where->send.address, address),
                    where->send.port);
    return *array_push(&where->texts) = buffer_take(&proxy);
}

struct saved_destination *saved_destination_new(const struct destination *to)
{
    struct saved_destination *where = xalloc(sizeof(*where));
    copy(where, to);
    to = &where->to;

    const struct send_fact *send = to->send;
    where->shown = (struct alert_destination){
        .address = send->address,
        .port = to->relayed ? send->target_port : send->port,
        .domain = to->target && !to->relayed ? to->names[0] : destination_name(to),
        .claimed = unvouched_claim(to),
        .proxy = to->relayed ? name_proxy(where) : send->relay,
        .socket_path = send->socket_path,
        .transport = send->transport,
        .tls = send->tls,
        .method = send->method,
        .path = send->path,
        .brokered = send->brokered,
        .client = send->client,
    };
    if (to->presumed)
        where->shown.claimed = take_ptr(where->shown.domain);
    /* The address on the socket is the proxy's, which is shown apart. */
    if (to->relayed) {
        struct address literal;
        where->shown.domain = address_parse(&literal, to->target) ? NULL : to->target;
        where->shown.address =
            address_parse(&literal, send->target) ? literal : (struct address){0};
        where->shown.socket_path = NULL;
    }
    return where;
}

void saved_destination_free(struct saved_destination **where)
{
    if (*where)
        strings_free(&(*where)->texts);
    free_pointer(where);
}

void saved_destination_format(struct buffer *out, const struct saved_destination *where)
{
    const struct alert_destination *shown = &where->shown;
    char address[ADDRESS_TEXT_MAX];
    if (where->send.exit == EXIT_STDOUT)
        buffer_add_text(out, "standard output");
    else if (where->send.exit == EXIT_DNS && shown->domain)
        buffer_add_text(out, query_domain(&where->send));
    else if (shown->domain)
        format_endpoint(out, shown->domain, shown->port);
    else if (address_is_set(&shown->address))
        format_endpoint(out, address_format(&shown->address, address), shown->port);
    else
        buffer_add_text(out, shown->socket_path ?: "a local socket");
}
