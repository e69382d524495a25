/* The table of connections and what each one remembers, for the files of this folder only. */
#pragma once

#include "observe/connections/connections.h"
#include "observe/connections/opacity.h"
#include "observe/connections/retries.h"
#include "observe/sightings/shapes.h"

struct connections {
    const struct observer_shared *shared;
    struct sandboxes *sandboxes;
    struct tasks *tasks;
    struct origins *origins;
    struct followed *followed; /* may be NULL */
    bool masks_output;

    /* connection.c */
    struct table *by_channel;
    struct table *waiting; /* by number: those that have a flush_due, or lately had one */
    uint64_t last_number;
    struct strings unread_programs; /* that a warning has named */

    /* Each of these is private to the file of its name. */
    struct broker_clients *broker_clients; /* clients.c */
    struct senders *senders;
    struct tls_sessions *tls_sessions;
    struct relays *relays;
    struct retries *retries;
    struct budgets *budgets;
    struct sent_pieces *pieces;
    struct spread_names *spread_names;
};

/* Reads what one process writes to an exit that is not HTTP. */
struct raw_reader {
    uint64_t pid;
    struct content *content;
};

/* What a connection's bytes are parsed as: those of the socket, or the plaintext of its TLS. */
struct parsed_stream {
    struct stream_position position; /* at the sensor's offsets, which go back on a retry */
    uint64_t fed;                    /* how many bytes the parser has had */
    struct http_stream *http;
};

/* The far end of a relay inside the watch. */
struct relayed_route {
    char *relay; /* "address:port" of its near end; NULL if there is no relay */
    struct channel channel;
    char *target;
    uint16_t target_port;
    bool final; /* that end is not watched, so no further relay can follow */
};

/* A socket's conversation with one peer, or a sandbox's output. Its strings are redacted. */
struct connection {
    uint64_t number;
    char *sandbox;
    struct process_id process;    /* the last to write */
    uint64_t mark;                /* the sensor's mark of that process */
    struct socket_owners *owners; /* NULL for an output */
    uint64_t used;                /* CLOCK_BOOTTIME */
    struct channel channel;
    enum exit_type exit;
    bool is_hop;        /* the peer is watched, in the same sandbox */
    bool needs_report;  /* the engine has yet to hear of this writer, mark or TLS state */
    bool awaits_result; /* a send was reported, and its outcome has yet to be */
    bool partly_copied; /* the sensor reports only some of its bytes, and that is no loss */

    /* For an exchange that the broker has tapped. */
    bool is_tapped;
    bool is_transcript;            /* the broker has parsed the request, and spelled it anew */
    struct head_cache *head_cache; /* borrowed; NULL for any other connection */
    bool is_prompt;                /* these three are as in struct send_fact */
    struct fingerprints attached;
    struct address client;

    /* Where it leads. */
    struct relayed_route route;
    char *socket_path;
    char *sni;
    char *host;
    char *target;
    uint16_t target_port;
    bool tunnel;             /* it began with CONNECT */
    bool container_api;      /* as in struct send_fact */
    bool is_followed;        /* likewise */
    bool is_to_local_engine; /* whose containers are followed */
    bool is_relayed; /* it is a relay's way out, and its client's connection has the plaintext */
    enum tls_state tls;

    /* Its bytes. */
    struct parsed_stream wire;
    struct parsed_stream plain;
    uint64_t session;                     /* the TLS session that its plaintext last came from */
    ARRAY(struct raw_reader) raw_readers; /* the latest writer's is last */
    struct content_budget *budget;
    struct unfinished_key unfinished_key;
    struct channel_id copied_file; /* the last file that the kernel sent by itself */
    uint64_t copied_until;

    /* The current message. */
    char *method;
    char *path;
    char *signed_by;
    size_t body_seen;
    struct opacity opacity;
    struct fingerprints sighted; /* in any message so far */
    struct fingerprints logins;  /* these three are as in struct send_fact */
    bool unknown_key;
    bool lookup_missed;

    struct buffer query; /* DNS over TCP, until a message is whole; or the name asked for */
    struct buffer reply;
    size_t unanswered;  /* lookups through nss-resolve */
    uint64_t flush_due; /* CLOCK_BOOTTIME: when to stop waiting for the rest of a head */

    struct socket_hold hold;
};

/* Only for a connection that is not in the table. */
void connection_free(void *value);
/* Finds the channel's connection, or returns NULL. */
struct connection *connection_find(struct connections *connections, const struct channel *channel);
/* Finds the event's connection, or makes it. With fresh, a new one replaces any that there was. */
struct connection *connection_of(struct connections *connections, const struct actor *actor,
                                 const struct event *event, bool fresh);
/* Has connections_expire() look at the connection's flush_due. */
void connection_wait(struct connections *connections, const struct actor *actor,
                     struct connection *connection);
/* Notes that its TLS cannot be read, and warns of that once for each program. */
void connection_set_unread(struct connections *connections, const struct actor *actor,
                           struct connection *connection);

/* What every fact about the connection says: where it leads. */
struct send_fact connection_fact(const struct connection *connection);
/* The "address:port" that a loopback connection's server listens on. To free. */
char *connection_listener(const struct connection *connection);
