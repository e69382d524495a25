#include "observe/connections/relays.h"

#include "protocols/tls.h"

#define HELLOS_MAX 1024
#define BLOBS_MAX 256

struct relays {
    struct table *hellos; /* the connection on which each ClientHello was first seen */
    struct table *blobs;  /* the inputs of each blob's sender, by a hash of its start */
};

struct hello_key {
    uint64_t sandbox;
    uint8_t random[TLS_RANDOM_SIZE];
};

struct relay_client {
    struct channel channel;
    uint64_t connection;
};

static void free_sender(void *value)
{
    struct inputs *inputs = value;
    inputs_free(&inputs);
}

struct relays *relays_new(void)
{
    struct relays *relays = xalloc(sizeof(*relays));
    relays->hellos = table_new(HELLOS_MAX, free);
    relays->blobs = table_new(BLOBS_MAX, free_sender);
    return relays;
}

void relays_free(struct relays **relays)
{
    struct relays *taken = take_ptr(*relays);
    if (!taken)
        return;
    table_free(&taken->hellos);
    table_free(&taken->blobs);
    free(taken);
}

static void set_route(struct connection *client, const struct connection *far_end)
{
    struct relayed_route *route = &client->route;
    free(route->target);
    *route = (struct relayed_route){
        .relay = route->relay ?: connection_listener(client),
        .channel = far_end->channel,
        .target = xstrdup(far_end->target),
        .target_port = far_end->target_port,
        .final = !far_end->partly_copied,
    };
    client->is_hop = false;
    client->lookup_missed = far_end->lookup_missed;
}

void relays_follow_hello(struct pending_send *pending, const char *hello, size_t len)
{
    struct relays *relays = pending->connections->relays;
    struct connection *connection = pending->connection;
    const uint8_t *random = tls_client_random(hello, len);
    if (!random)
        return;
    struct hello_key key = {.sandbox = pending->actor->sandbox->serial};
    memcpy(key.random, random, sizeof(key.random));

    const struct relay_client *first = table_peek(relays->hellos, KEY(key));
    if (!first) {
        struct relay_client client = {connection->channel, connection->number};
        if (connection->is_hop || connection->partly_copied)
            table_put(relays->hellos, KEY(key), xmemdup(&client, sizeof(client)));
        return;
    }
    /*
     * A client has one route. If its handshake leaves a second time, that connection stays unread.
     */
    struct connection *client = connection_find(pending->connections, &first->channel);
    if (!client || client == connection || client->number != first->connection ||
        client->route.final)
        return;
    connection->is_relayed = true;
    if (!connection->is_hop)
        set_route(client, connection);
}

void relays_follow_splice(struct pending_send *pending, uint64_t inbox)
{
    struct relays *relays = pending->connections->relays;
    table_each(entry, relays->hellos) {
        const struct hello_key *key = table_key(entry);
        const struct relay_client *first = table_value(entry);
        if (first->channel.inbox != inbox || key->sandbox != pending->actor->sandbox->serial)
            continue;
        struct connection *client = connection_find(pending->connections, &first->channel);
        if (client && client->number == first->connection && client->tls == TLS_HELLO &&
            !client->route.final && !pending->connection->is_hop) {
            set_route(client, pending->connection);
            pending->connection->is_relayed = true;
            pending->connection->tls = TLS_HELLO;
        }
    }
}

struct inputs *relays_find_sender(const struct relays *relays, const struct blob *blob)
{
    if (blob->layer->len < INPUT_SAMPLE)
        return NULL;
    uint64_t key = keyed_hash(blob->layer->data, INPUT_SAMPLE);
    return table_peek(relays->blobs, KEY(key));
}

void relays_note_blob(struct relays *relays, const struct blob *blob, struct inputs *sender)
{
    if (blob->layer->len < INPUT_SAMPLE || blob->extends || relays_find_sender(relays, blob))
        return;
    uint64_t key = keyed_hash(blob->layer->data, INPUT_SAMPLE);
    table_put(relays->blobs, KEY(key), inputs_share(sender));
}
