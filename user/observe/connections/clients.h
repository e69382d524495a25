/*
 * Which process is behind each socket that leads to the broker. The sensor knows the process, the
 * broker knows the plaintext, and both know the client's port.
 */
#pragma once

#include "observe/sandboxes/actor.h"

struct broker_clients;

/* All zeros if the sensor did not see the process, as the preload sensor misses a static one. */
struct broker_client {
    struct process_id id;
    uid_t uid;
    uint64_t mark;
};

struct broker_clients *broker_clients_new(void);
void broker_clients_free(struct broker_clients **clients);

/* Takes an EVENT_CONNECT, a write to a socket, or an EVENT_LOOKUP. */
void broker_clients_note(struct broker_clients *clients, const struct actor *actor,
                         const struct event *event);
/* The last to use the socket that dialled an address. connection is the broker's number for it. */
struct broker_client broker_clients_find(struct broker_clients *clients,
                                         const struct address *address, uint16_t client_port,
                                         uint64_t connection);
struct broker_client broker_clients_find_asker(struct broker_clients *clients, const char *name,
                                               uint16_t client_port);
