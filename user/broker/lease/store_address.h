/* Where a shared store is, as --store spells it. */
#pragma once

#include "base/buffer.h"

/* Takes the place of a password in the URL, which other users could see in the process list. */
#define STORE_PASSWORD_VARIABLE "CREDTRACE_STORE_PASSWORD"

struct store_address {
    char *host;
    uint16_t port;
    bool tls;
    char *database;
    struct buffer user, password; /* either may be empty */
    char *name;                   /* "host:port/database", for messages */
};

/*
 * Takes valkey:// or redis://, or either with an 's' for TLS. password may be NULL. Returns NULL,
 * or what is wrong without quoting the URL. Free the address either way.
 */
const char *store_address_parse(struct store_address *address, const char *url,
                                const char *password);
void store_address_free(struct store_address *address);
