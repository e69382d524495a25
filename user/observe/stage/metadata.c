/* Metadata services: a reply from one is a credential read, and may hold new secrets. */
#include <strings.h>

#include "observe/stage/connection.h"

#define REPLY_MAX ((size_t)256 << 10)
/* The sensor watches single addresses, so a network must be as small as this. */
#define HOST_BITS_MAX 4

void metadata_watch_services(struct observer *observer)
{
    array_each(pattern, rules_group(observer->rules, "metadata")) {
        unsigned host_bits = 128 - pattern->bits;
        if (pattern->name || host_bits > HOST_BITS_MAX)
            continue;
        struct address address = pattern->network;
        for (unsigned host = 0; host < 1U << host_bits; host++) {
            address.bytes[15] = (pattern->network.bytes[15] >> host_bits << host_bits) | host;
            observer->sensor->interest->watch_replies(observer->sensor, &address, pattern->port);
        }
    }
}

void metadata_follow_name(struct observer *observer, const char *name,
                          const struct address *address)
{
    array_each(pattern, rules_group(observer->rules, "metadata")) {
        struct hosts one = {.items = pattern, .count = 1};
        if (pattern->name && hosts_match(&one, name, NULL, pattern->port))
            observer->sensor->interest->watch_replies(observer->sensor, address, pattern->port);
    }
}

/* Whether the body is all there. Without a stated length, each piece is taken as it comes. */
static bool find_body(const struct buffer *reply, const char **body, bool *framed)
{
    static const char header[] = "\r\ncontent-length:";
    const char *end = memmem(reply->data, reply->len, "\r\n\r\n", 4);
    *framed = false;
    *body = reply->data;
    if (!end)
        return strncmp(reply->data, "HTTP/", MIN(reply->len, 5)) != 0;

    *body = end + 4;
    const char *length = strcasestr(reply->data, header);
    *framed = length && length < end;
    size_t len = reply->data + reply->len - *body;
    return *framed ? len >= strtoull(length + strlen(header), NULL, 10) : len > 0;
}

void on_metadata_reply(const struct actor *actor, struct connection *connection,
                       const struct event *event)
{
    struct buffer *reply = &connection->reply;
    if (reply->len > REPLY_MAX || (event->data_size > 5 && !memcmp(event_data(event), "HTTP/", 5)))
        buffer_truncate(reply, 0);
    buffer_add(reply, event_data(event), event->data_size);
    const char *body;
    bool framed;
    if (!reply->len || !find_body(reply, &body, &framed))
        return;

    char text[ADDRESS_TEXT_MAX];
    struct address address = address_of(&event->write.channel.peer);
    _cleanup_free_ char *origin =
        xformat("metadata:%s%s", address_format(&address, text), connection->path ?: "");
    _cleanup_(fingerprints_free) struct fingerprints found = {0};
    discover_metadata(actor->observer->rules, body, reply->data + reply->len - body, vault_learn,
                      &(struct lesson){.actor = actor, .origin = origin, .found = &found});
    fingerprints_tidy(&found);
    struct read_fact read = {.source = FROM_METADATA,
                             .kind = "metadata",
                             .origin = origin,
                             .credentials = LIST_OF(&found)};
    emit(actor, &(struct fact){.type = FACT_READ, .read = read});
    if (framed)
        buffer_free(reply);
}
