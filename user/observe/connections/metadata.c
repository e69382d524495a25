#include "observe/connections/metadata.h"

#include <strings.h>

#include "observe/common/channels.h"

#define REPLY_MAX ((size_t)256 << 10)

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

void metadata_on_reply(const struct actor *actor, struct connection *connection,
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
    discover_metadata(actor->shared->rules, body, reply->data + reply->len - body, credential_learn,
                      &(struct finding_source){.actor = actor, .origin = origin, .found = &found});
    fingerprints_tidy(&found);
    struct read_fact read = {.source = FROM_METADATA,
                             .kind = "metadata",
                             .origin = origin,
                             .credentials = LIST_OF(&found)};
    emit(actor, &(struct fact){.type = FACT_READ, .read = read});
    if (framed)
        buffer_free(reply);
}
