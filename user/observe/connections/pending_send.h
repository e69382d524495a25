/*
 * Collects what is found in one write to a connection, and reports it: as FACT_SEND if the bytes
 * leave the sandbox, and as FACT_PUT if they do not.
 */
#pragma once

#include "observe/connections/connection.h"

struct pending_send {
    struct connections *connections;
    struct actor *actor; /* reading the bytes may show that it is marked */
    struct connection *connection;
    struct sighting_search search;
    struct strings urls;  /* the hosts of URLs in the request, redacted */
    const char *question; /* these two are as in struct send_fact */
    const char *asked;
    bool has_head;  /* an HTTP request began in these bytes */
    bool has_key;   /* that request has a header or parameter that is named like a key */
    bool from_file; /* the kernel sends the bytes straight from a file */
};

/* An empty one. The connection's exit and is_hop must be settled. */
struct pending_send pending_send_for(struct connections *connections, struct actor *actor,
                                     struct connection *connection);
/* Whether it holds a request, a sighting, a URL or more opaque bytes than were reported. */
bool pending_send_has_findings(const struct pending_send *pending);
/* Reports it if it has anything to say, and empties it. Enforcement judges it on the way. */
void pending_send_report(struct pending_send *pending);
/* Tells enforcement that the write has been read, so that it may release the socket. */
void pending_send_settle(const struct pending_send *pending);
