#include "observe/connections/resolved.h"

#include "base/json.h"
#include "base/text.h"
#include "observe/connections/dns.h"
#include "observe/names/answers.h"

#define REPLY_MAX ((size_t)256 << 10)

bool is_resolved_connection(const struct connection *connection)
{
    return !connection->is_hop && text_equal(connection->socket_path, RESOLVED_SOCKET);
}

bool resolved_on_query(struct pending_send *pending, const struct event *event)
{
    struct http_part bytes = part_of_write(event);
    const char *text = bytes.data + bytes.context;
    size_t len = bytes.len - bytes.context;
    struct buffer *asked = &pending->connection->query;
    buffer_truncate(asked, 0);

    /* A NUL ends each message. Several in one write could not be paired with their answers. */
    _cleanup_(json_wipe) cJSON *call = NULL;
    if (!len || text[len - 1] || json_parse(&call, text, len - 1, NULL))
        return false;
    const char *name = json_get_text(json_get(call, "parameters"), "name");
    if (!name || !text_equal(json_get_text(call, "method"), "io.systemd.Resolve.ResolveHostname"))
        return false;
    if (!pending->connection->unanswered++)
        buffer_add_text(asked, name);
    dns_add_question(pending, name, strlen(name) - text_ends_with(name, "."));
    return true;
}

static bool read_address(const cJSON *list, struct address *address)
{
    uint8_t bytes[sizeof(address->bytes)];
    size_t len = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, list) {
        uint64_t byte;
        if (len == sizeof(bytes) || !json_whole_number(item, UINT8_MAX, &byte))
            return false;
        bytes[len++] = byte;
    }
    if (len == sizeof(bytes))
        memcpy(address->bytes, bytes, len);
    else if (len == 4)
        *address = address_from_v4(bytes);
    return len == sizeof(bytes) || len == 4;
}

static void read_reply(const struct actor *actor, const struct buffer *asked, const char *text)
{
    _cleanup_(json_free) cJSON *reply = NULL;
    if (!asked->len || json_parse(&reply, text, strlen(text), NULL))
        return;
    const cJSON *addresses = json_get(json_get(reply, "parameters"), "addresses"), *entry;
    cJSON_ArrayForEach(entry, addresses) {
        struct address address;
        if (read_address(json_get(entry, "address"), &address))
            answer_by_library(actor, asked->data, &address);
    }
}

void resolved_on_reply(const struct actor *actor, struct connection *connection,
                       const struct event *event)
{
    struct buffer *reply = &connection->reply;
    if (!is_resolved_connection(connection) || reply->len > REPLY_MAX)
        return;
    buffer_add(reply, event_data(event), event->data_size);
    while (strlen(buffer_text(reply)) < reply->len) {
        read_reply(actor, &connection->query, reply->data);
        connection->unanswered -= connection->unanswered > 0;
        buffer_drop_front(reply, strlen(reply->data) + 1);
    }
}
