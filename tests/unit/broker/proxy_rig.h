/*
 * The proxy's whole chain in this process, for unit tests and fuzzing. Clients and destinations are
 * socket pairs, the analyser lets everything pass, and time passes only when it is told to.
 *
 * A program that uses it links with proxy_rig_options, which put stand-ins in place of the dialer.
 */
#pragma once

#include "broker/net/dial.h"

/* The broker stands in for this proxy. Through it, every host is allowed but RIG_DENIED. */
#define RIG_PROXY "proxy.test"
#define RIG_DENIED "denied.test"

struct rig_peer {
    int socket;
    struct buffer unsent; /* what the proxy has not taken yet */
    struct buffer got;
    bool is_deaf;   /* it reads nothing */
    bool is_closed; /* by the proxy */
    /* Of a destination. */
    char *host;
    enum dial_protocol protocol;
};

struct proxy_rig {
    struct broker_session session;
    ARRAY(struct rig_peer *) clients, servers;
    bool refuses_dials;

    struct broker_link *analyser;
    struct table *parts; /* how many each exchange has sent */
    ARRAY(struct dial *) dials;
};

/* There is one rig at a time. */
struct proxy_rig *rig_new(const struct rules *rules);
void rig_free(struct proxy_rig **owner);

/* Each of these runs the proxy until it has nothing left to do. */
struct rig_peer *rig_connect(struct proxy_rig *rig, const char *host, uint16_t port);
void rig_send(struct proxy_rig *rig, struct rig_peer *peer, struct slice bytes);
/* how is SHUT_WR or SHUT_RDWR. */
void rig_hang_up(struct proxy_rig *rig, struct rig_peer *peer, int how);
void rig_pass_time(struct proxy_rig *rig, unsigned seconds);
void rig_settle(struct proxy_rig *rig);
