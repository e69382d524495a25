#include "observe/connections/clients.h"

#include <ctype.h>

#include "base/text.h"
#include "observe/common/channels.h"
#include "wire.h"

#define SOCKETS_MAX 16384
#define NAMES_MAX 1024
#define NAME_LEN_MAX 253

struct broker_clients {
    struct table *sockets; /* of struct socket_user, by struct client_key */
    struct table *names;   /* the same, by a hash of the name that was given to libc */
};

struct client_key {
    struct address address; /* that was dialled; all zeros for a lookup */
    uint16_t client_port;
};

struct socket_user {
    struct broker_client client;
    uint64_t connection; /* 0 until the broker has named the socket */
};

struct broker_clients *broker_clients_new(void)
{
    struct broker_clients *clients = xalloc(sizeof(*clients));
    clients->sockets = table_new(SOCKETS_MAX, free);
    clients->names = table_new(NAMES_MAX, free);
    return clients;
}

void broker_clients_free(struct broker_clients **clients)
{
    struct broker_clients *taken = take_ptr(*clients);
    if (!taken)
        return;
    table_free(&taken->sockets);
    table_free(&taken->names);
    free(taken);
}

/* A name may hold a secret, so only its hash is kept. */
static uint64_t hash_of_name(const char *name)
{
    char lower[NAME_LEN_MAX];
    size_t len = MIN(strlen(name) - text_ends_with(name, "."), sizeof(lower));
    for (size_t i = 0; i < len; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    uint64_t hash = keyed_hash(lower, len);
    explicit_bzero(lower, len);
    return hash;
}

static struct socket_user *find_or_add(struct table *table, const void *key, size_t len)
{
    return table_get(table, key, len)
               ?: table_put(table, key, len, xalloc(sizeof(struct socket_user)));
}

void broker_clients_note(struct broker_clients *clients, const struct actor *actor,
                         const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    struct socket_user *user;
    if (event->type == EVENT_LOOKUP) {
        uint64_t hash = hash_of_name(event_text(event, 0));
        user = find_or_add(clients->names, KEY(hash));
    } else {
        struct client_key key = {.client_port = channel->local_port};
        if (channel->peer.port != DNS_PORT)
            key.address = address_of(&channel->peer);
        user = find_or_add(clients->sockets, KEY(key));
    }
    user->client = (struct broker_client){actor->id, actor->uid, event->mark};
    if (event->type == EVENT_CONNECT)
        user->connection = 0;
}

/* A process that the sensor cannot see may get the port of a closed socket that it did see. */
struct broker_client broker_clients_find(struct broker_clients *clients,
                                         const struct address *address, uint16_t client_port,
                                         uint64_t connection)
{
    struct client_key key = {*address, client_port};
    struct socket_user *user = table_get(clients->sockets, KEY(key));
    if (!user || (user->connection && user->connection != connection))
        return (struct broker_client){0};
    user->connection = connection;
    return user->client;
}

struct broker_client broker_clients_find_asker(struct broker_clients *clients, const char *name,
                                               uint16_t client_port)
{
    uint64_t hash = hash_of_name(name);
    struct client_key key = {.client_port = client_port};
    const struct socket_user *user =
        table_get(clients->sockets, KEY(key)) ?: table_get(clients->names, KEY(hash));
    return user ? user->client : (struct broker_client){0};
}
