/*
 * Remembers the token service that each container registry names in its 401 responses. The service
 * may be on another host, and a client sends it the registry's password.
 */
#pragma once

#include "broker/exchange/exchange.h"

struct token_realm {
    char *registry; /* the host that named it */
    uint16_t registry_port;
    bool registry_tls;
    char *host;
    uint16_t port;
    bool tls;
    char *path;
};

struct token_realms {
    struct token_realm *items;
    size_t count;
    size_t capacity;
};

/* Call it with each response's head. */
void realms_learn(struct exchange *exchange);
/* The first realm after this one, or of all, that the exchange's request goes to. Or NULL. */
const struct token_realm *realms_next(const struct exchange *exchange,
                                      const struct token_realm *after);
/* Whether the request goes to the token service of one of the credential's homes. */
bool realms_serve(const struct exchange *exchange, const struct brokered *credential);
void realms_free(struct token_realms *realms);
