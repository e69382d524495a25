/*
 * Reads what the broker's proxy has tapped. In a brokered sandbox this takes the place of the
 * sensor's view of the network. Each exchange is read as a connection of its own, and the
 * observer's egress control judges it. No string that is passed here need be redacted.
 */
#pragma once

#include "base/slice.h"
#include "facts/fact.h"

struct connections;
struct finding;
struct tapped;

struct tapped_route {
    const char *host; /* that the broker vouches for, or NULL if there is only the address */
    uint16_t port;
    bool tls;
    uint64_t connection;    /* the broker's number for the client's connection */
    struct address address; /* that the client dialled, which the broker may have made up */
    uint16_t client_port;
    bool is_datagram;
    uint64_t lease;        /* as given to tapped_begin_lease(), or 0 */
    struct address client; /* as in struct send_fact */
};

struct tapped_start {
    uint64_t exchange; /* not 0 */
    struct tapped_route route;
    fingerprint_list attached; /* these two are as in struct send_fact */
    bool prompt;
    bool is_relay;
    bool is_refused;
};

/* What follows some bytes. */
enum tapped_boundary {
    TAPPED_MORE,
    TAPPED_MESSAGE, /* more may, but these must be judged by themselves */
    TAPPED_END,
};

struct tapped_outcome {
    bool is_answered;
    bool is_blocked; /* the broker refused it for what it is, and not for a failure */
    bool is_last;
    uint16_t status; /* these three are as in struct send_fact */
    const char *refusal;
    const char *reason;
};

struct tapped *tapped_new(struct connections *connections);
void tapped_free(struct tapped **tapped);

/*
 * Under `credtrace broker` each lease is a sandbox while it is in use. A number that is not known
 * stands for the watch's own sandbox, whose secrets count in all the others.
 */
void tapped_begin_lease(struct tapped *tapped, uint64_t lease, const char *id);
void tapped_end_lease(struct tapped *tapped, uint64_t lease);
/* As observer_add_credential(). */
void tapped_add_credential(struct tapped *tapped, uint64_t lease, const struct finding *finding,
                           const struct credential_fact *description);

void tapped_begin(struct tapped *tapped, const struct tapped_start *start);
/* Returns false if the exchange is not known, so that the bytes were not read. */
bool tapped_read(struct tapped *tapped, uint64_t exchange, struct slice bytes,
                 enum tapped_boundary boundary);
void tapped_conclude(struct tapped *tapped, uint64_t number, const struct tapped_outcome *outcome);

void tapped_deny_lookup(struct tapped *tapped, const char *name, uint16_t client_port);
/* Whether the sensor has named the process that made a connection. */
bool tapped_knows_client(struct tapped *tapped, const struct tapped_route *route);
/* The outcome's refusal is NULL if the destination is not allowed. */
void tapped_deny_connection(struct tapped *tapped, const struct tapped_route *route,
                            const struct tapped_outcome *outcome);
/* Reports a gap for denials and refusals that the proxy could not pass on. */
void tapped_note_lost(struct tapped *tapped, uint64_t count);
