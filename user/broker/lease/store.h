/*
 * Keeps leases, revocations and quotas: in the state directory, or in Valkey or Redis, where
 * several brokers share them. Neither ever holds a real credential or a lease's password.
 */
#pragma once

#include "broker/grants/quota.h"
#include "broker/lease/lease.h"

struct lease_store;

/* The session of a lease that is in use. */
struct leased_session {
    struct broker_session session;
    struct lease *lease;
    struct lease_store *store;
};

static inline struct leased_session *leased_session_of(struct broker_session *session)
{
    return container_of(session, struct leased_session, session);
}

typedef ARRAY(const struct lease *) lease_list;

/* It lasts until the handler returns. */
struct store_answer {
    const char *problem; /* a sentence if the store has failed, and the rest is then unset */
    /* The lease that was found, revoked or added. NULL if there is none, or its id is taken. */
    const struct lease *lease;
    const char *authorities; /* after an addition: the CA of each broker, as PEM */
};

typedef void store_handler(const struct store_answer *answer, void *context);

/* Each handler is called exactly once, now or later. */
struct store_ops {
    /* An id is taken while a lease that has it is in force. */
    void (*add)(struct lease_store *store, const struct lease *lease, store_handler *handler,
                void *context);
    void (*find)(struct lease_store *store, const char *id, store_handler *handler, void *context);
    void (*revoke)(struct lease_store *store, const char *id, store_handler *handler,
                   void *context);
    /* Call it four times a second, with the leases that have an exchange in progress. */
    void (*tick)(struct lease_store *store, const lease_list *busy);
    struct quota_ops quotas;
};

struct lease_store {
    const struct store_ops *ops;
    const char *name; /* the same for all brokers that share it */
    bool is_up;
    uint64_t in_force; /* leases, at the last count */
    /* Set by the store's user. Another broker has revoked a lease, or the store has lost it. */
    void (*on_gone)(const char *id, uint64_t serial, void *context);
    void *context;
};

/* What a request gets while the store fails. */
extern const struct refusal store_is_away;

/* Takes over the two files of a journal. authority is this broker's CA. Errors are logged. */
int local_store_new(struct lease_store **out, const int files[2], const char *directory,
                    const char *authority, struct broker_link *analyser);

struct store_address;

/* It connects later. Both the address and the authority are borrowed. */
struct lease_store *shared_store_new(struct broker_session *root,
                                     const struct store_address *address, const char *authority);
