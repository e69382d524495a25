/*
 * Relays and proxies inside the watch. They pass TLS on as it is, so the plaintext is seen only at
 * the client, and the real destination only at the relay. Both see the same ClientHello.
 * Without TLS the relay's own bytes are read, and only who made a blob in them is left to find.
 */
#include "observe/stage/connection.h"
#include "observe/stage/sandbox.h"
#include "protocols/tls.h"

#define HELLOS_MAX 1024
#define BLOBS_MAX 256

struct hello_key {
    uint64_t sandbox;
    uint8_t random[TLS_RANDOM_SIZE];
};

struct client {
    struct channel channel;
    uint64_t connection;
};

static void free_sender(void *value)
{
    struct inputs *inputs = value;
    inputs_free(&inputs);
}

void relays_init(struct observer *observer)
{
    observer->relayed_blobs = table_new(BLOBS_MAX, free_sender);
    observer->hellos = table_new(HELLOS_MAX, free);
}

static void set_route(struct connection *client, const struct connection *far_end)
{
    struct route *route = &client->route;
    free(route->target);
    *route = (struct route){
        .relay = route->relay ?: connection_listener(client),
        .channel = far_end->channel,
        .target = xstrdup(far_end->target),
        .target_port = far_end->target_port,
        .final = !far_end->partly_copied,
    };
    client->is_hop = false;
    client->lookup_missed = far_end->lookup_missed;
}

void relay_follow_hello(struct draft *draft, const char *hello, size_t len)
{
    struct observer *observer = draft->actor->observer;
    struct connection *connection = draft->connection;
    const uint8_t *random = tls_client_random(hello, len);
    if (!random)
        return;
    struct hello_key key = {.sandbox = draft->actor->sandbox->serial};
    memcpy(key.random, random, sizeof(key.random));

    const struct client *first = table_peek(observer->hellos, KEY(key));
    if (!first) {
        struct client client = {connection->channel, connection->number};
        if (connection->is_hop || connection->partly_copied)
            table_put(observer->hellos, KEY(key), xmemdup(&client, sizeof(client)));
        return;
    }
    /* A second way out for one handshake is nobody's route, and so stays unread. */
    struct connection *client = connection_find(observer, &first->channel);
    if (!client || client == connection || client->number != first->connection ||
        client->route.final)
        return;
    connection->is_relayed = true;
    if (!connection->is_hop)
        set_route(client, connection);
}

void relay_follow_splice(struct draft *draft, uint64_t inbox)
{
    struct observer *observer = draft->actor->observer;
    table_each(entry, observer->hellos) {
        const struct hello_key *key = table_key(entry);
        const struct client *first = table_value(entry);
        if (first->channel.inbox != inbox || key->sandbox != draft->actor->sandbox->serial)
            continue;
        struct connection *client = connection_find(observer, &first->channel);
        if (client && client->number == first->connection && client->tls == TLS_HELLO &&
            !client->route.final && !draft->connection->is_hop) {
            set_route(client, draft->connection);
            draft->connection->is_relayed = true;
            draft->connection->tls = TLS_HELLO;
        }
    }
}

struct inputs *relay_find_sender(struct observer *observer, const struct blob *blob)
{
    if (blob->layer->len < INPUT_SAMPLE)
        return NULL;
    uint64_t key = keyed_hash(blob->layer->data, INPUT_SAMPLE);
    return table_peek(observer->relayed_blobs, KEY(key));
}

void relay_note_blob(struct observer *observer, const struct blob *blob, struct inputs *sender)
{
    if (blob->layer->len < INPUT_SAMPLE || blob->extends || relay_find_sender(observer, blob))
        return;
    uint64_t key = keyed_hash(blob->layer->data, INPUT_SAMPLE);
    table_put(observer->relayed_blobs, KEY(key), inputs_share(sender));
}
