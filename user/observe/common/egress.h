/*
 * How enforcement takes part in observing. The observer decides nothing about what may leave: it
 * says here what it has seen, and records the answers in its facts. enforce/gate.h implements this,
 * and so does the broker.
 */
#pragma once

#include "events.h"
#include "facts/container.h"

struct table;

/* What enforcement knows of one connection. The observer stores it, and says what is held. */
struct socket_hold {
    struct event write; /* write.write.hold is 0 unless the sensor holds the socket for it */
    bool is_cut;        /* the socket will never send again */
    bool leaks;         /* the socket is cut, or will be as soon as the sensor holds it */

    /* Where the broker holds the bytes, and not the sensor. The observer sets is_cut here too. */
    uint64_t exchange; /* the broker's number, or 0 */
    uint32_t parts;    /* how many of them have been read */
};

struct send_ruling {
    bool blocked;            /* the bytes do not arrive */
    bool target_denied;      /* they ask a proxy for a host that is not allowed */
    fingerprint_list masked; /* as in struct send_fact; it lasts until the next call */
};

struct egress_control {
    /*
     * A FACT_SEND is about to be reported. With is_tls_plaintext its bytes may have been seen
     * before the write that holds the socket.
     */
    struct send_ruling (*judge_send)(void *context, struct socket_hold *hold,
                                     const struct fact *send, bool is_tls_plaintext);
    /* All that can be read of a write has been. With expects_more, some of it awaits its end. */
    void (*write_read)(void *context, struct socket_hold *hold, bool expects_more);

    /* The rest may be NULL. */
    /* The kernel has refused a connection or dropped a packet. */
    void (*blocked)(void *context, struct socket_hold *hold, const struct event *block);

    /* A sandbox's resolv.conf names this server. */
    void (*resolver_found)(void *context, const struct address *address);
    /* The table's keys are the search domains of all sandboxes. */
    void (*search_domains_found)(void *context, const struct table *domains);
    /* A sandbox's hosts file gives a name this address. */
    void (*host_found)(void *context, const char *name, const struct address *address);
    /* The processes of this cgroup are those of a container. */
    void (*container_found)(void *context, uint64_t cgroup, const struct container *container);

    void *context;
};
