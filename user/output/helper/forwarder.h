/*
 * Sends what the spool holds to the syslog server, and connects again when that fails. TCP syslog
 * has no acknowledgement, so a message stays in the spool until the server's kernel has it and the
 * connection has lasted a little longer. After a break the server may thus get it twice.
 */
#pragma once

#include <poll.h>

#include "output/helper/link.h"
#include "output/helper/spool.h"

/* A point in the stream of messages, both in the spool and on the connection. */
struct progress {
    struct spool_cursor cursor;
    uint64_t bytes; /* written to this connection */
};

struct forwarder {
    const struct link *link;
    int fd;
    bool connected;
    unsigned attempts;        /* connections that failed in a row */
    unsigned last_attempts;   /* connections that failed since forwarder_finish() */
    unsigned addresses;       /* how many addresses the server's name has */
    uint64_t deadline;        /* when to retry, to give up connecting or closing, or to settle */
    struct buffer frame;      /* what is left to write of one message */
    struct spool_cursor next; /* the message after that one */
    struct progress written, settling;
    bool finishing, closing, done;
};

void forwarder_init(struct forwarder *forwarder, const struct link *link);
/* Does whatever can be done without waiting. Only the lookup of the server's name can block. */
void forwarder_step(struct forwarder *forwarder);
/* Fills in what to poll for. Returns the time at which to step again in any case. */
uint64_t forwarder_wants(const struct forwarder *forwarder, struct pollfd *wanted);
/*
 * Says that no more messages will come. The forwarder is done once the spool is delivered, or each
 * of the server's addresses has failed.
 */
void forwarder_finish(struct forwarder *forwarder);
/* Call it when time is up. What the server's kernel has acknowledged then counts as delivered. */
void forwarder_stop(struct forwarder *forwarder);
