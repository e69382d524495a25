/* Answers `credtrace lease` and `credtrace revoke`. records.h has the requests and replies. */
#pragma once

#include "broker/lease/tenants.h"
#include "broker/net/addresses.h"

struct lease_desk {
    struct broker_session *root;
    struct lease_store *store;
    struct tenants *tenants;
    const struct offers *offers;
    const char *url; /* --url, or NULL */
    struct socket_address listener;
    char *tls_root; /* the last certificate of --tls-cert, as PEM, or NULL */
};

/* A record_handler for RECORD_CONTROL, whose context is the desk. */
void lease_desk_answer(struct slice record, void *context);
