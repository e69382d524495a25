/* Everything that bytes are written to: exits, hops inside the watch, and the protocols on them. */
#pragma once

#include "observe/connections/opacity.h"
#include "observe/stage/process.h"
#include "protocols/http.h"

/* Reads what one process writes to an exit that is not HTTP. */
struct raw_reader {
    uint64_t pid;
    struct content *content;
};

/* What a connection's bytes are parsed as: those of the socket, or the plaintext of its TLS. */
struct parsed_stream {
    struct stream_position position; /* in the sensor's offsets */
    uint64_t fed;                    /* in the parser's, which only go forward */
    struct http_stream *http;
};

/* The far end of a relay inside the watch. */
struct route {
    char *relay; /* "address:port" of its near end; NULL if there is no relay */
    struct channel channel;
    char *target;
    uint16_t target_port;
    bool final; /* that end is not watched, so no further relay can follow */
};

/* The start of a private key whose end has not been sent. */
struct unfinished_key {
    struct buffer text;
    char *wrapping;  /* as in struct http_part */
    bool is_overdue; /* its socket is no longer held for it */
};

/* A socket's conversation with one peer, or a sandbox's output. Its strings are redacted. */
struct connection {
    uint64_t number;
    char *sandbox;
    struct process_id process; /* the last to write */
    uint64_t mark;             /* that process's, in the sensor */
    struct family *family;     /* of the first; NULL for an output */
    uint64_t used;             /* CLOCK_BOOTTIME */
    struct channel channel;
    enum exit_type exit;
    bool is_hop;     /* the peer is watched, in the same sandbox */
    bool unreported; /* the process, or its mark, is news to the engine */
    bool owes_result;
    bool partly_copied; /* the sensor reports only some of its bytes, and that is no loss */

    /* Where it leads. */
    struct route route;
    char *socket_path;
    char *sni;
    char *host;
    char *target;
    uint16_t target_port;
    bool tunnel;        /* it began with CONNECT */
    bool container_api; /* as in struct send_fact */
    bool is_relayed;    /* it is a relay's far end: another connection has its plaintext */
    enum tls_state tls;

    /* Its bytes. */
    struct parsed_stream wire;
    struct parsed_stream plain;
    uint64_t session;                     /* that the plaintext last came from */
    ARRAY(struct raw_reader) raw_readers; /* the latest writer's is last */
    struct content_budget *budget;
    struct unfinished_key unfinished_key;
    struct channel_id copied_file; /* the last that the kernel sent by itself, and how far */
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

/* A send or a put that is being put together. */
struct draft {
    const struct actor *actor;
    struct connection *connection;
    struct sightings sightings;
    struct strings urls;
    const char *question;
    const char *asked;
    struct unfinished_key *unfinished_key; /* of a draft that has no connection */
    bool has_head;
    bool has_key;   /* that head does */
    bool from_file; /* the kernel sends the bytes straight from a file */
    bool is_repeat; /* the bytes may have been searched before */
    bool passed_on; /* another program will send the bytes on, as a resolver or ssh does */
};

/* Whether the draft's bytes leave the sandbox. */
static inline bool draft_leaves(const struct draft *draft)
{
    return draft->passed_on || (draft->connection && !draft->connection->is_hop);
}

static inline struct address address_of(const struct endpoint *endpoint)
{
    struct address address;
    memcpy(address.bytes, endpoint->address, sizeof(address.bytes));
    return address;
}

/* traffic.c: returns the channel that the event put something in, or 0. */
uint64_t on_traffic(const struct actor *actor, struct process *process, const struct event *event);

/* connection.c */
void connections_init(struct observer *observer);
struct connection *connection_find(struct observer *observer, const struct channel *channel);
/* Finds it, or makes it. A fresh one replaces any that there was. */
struct connection *connection_of(const struct actor *actor, const struct event *event, bool fresh);
/* Has connections_expire() look at it. */
void connection_wait(const struct actor *actor, struct connection *connection);
void connections_expire(struct observer *observer, uint64_t boottime);
/* Says at once, for each program, that a connection's TLS cannot be read. */
void connection_set_unread(const struct actor *actor, struct connection *connection);
/* Reports what any connection has held back. */
void connections_finish(struct observer *observer);
/* Reports what a process that has ended left waiting. */
void connections_leave(const struct actor *actor, const struct process *process);
struct send_fact connection_fact(const struct connection *connection);
/* The "address:port" that a loopback connection's server listens on. To free. */
char *connection_listener(const struct connection *connection);

/* relay.c */
void relays_init(struct observer *observer);
/* If another connection began with the same ClientHello, this one is where that one leads. */
void relay_follow_hello(struct draft *draft, const char *hello, size_t len);

/* The same for a relay that splices from the client with this inbox, and so shows no hello. */
void relay_follow_splice(struct draft *draft, uint64_t inbox);
/* A blob goes to a server inside the watch, which may pass it on. */
void relay_note_blob(struct observer *observer, const struct blob *blob, struct inputs *sender);
/* The inputs of the process that handed in the blob, or NULL. */
struct inputs *relay_find_sender(struct observer *observer, const struct blob *blob);

/* blobs.c */
void draft_add_blob(struct draft *draft, const struct blob *blob);
void draft_add_unread(struct draft *draft, const char *cause);
/* The inputs of the draft's process, or NULL. */
struct inputs *draft_inputs(const struct draft *draft);
/* The budget of the draft's connection, brought up to date. */
struct content_budget *draft_budget(struct draft *draft);
void draft_search_unpacked(struct draft *draft, const struct unpacked *bytes);
/* Searches what a short text unpacks to, and adds its blobs. */
void draft_read_text(struct draft *draft, const char *text, size_t len);
/* The same for the next bytes of a connection that is not HTTP. Also searches them as they are. */
void draft_read_raw(struct draft *draft, const struct http_part *bytes);
void draft_end_raw(struct draft *draft);

/* pieces.c */
void pieces_init(struct observer *observer);
/* Adds a sighting once enough of a value has left in pieces that are too short to match. */
void draft_search_pieces(struct draft *draft, const struct http_part *part);

/* shapes.c */
/* Learns the tokens and private keys in a part that leaves, for draft_search() to find. */
void draft_learn_shapes(struct draft *draft, const struct http_part *part);
/* The same for bytes that need no search for known values. Adds the sightings too. */
void draft_search_unlearned(struct draft *draft, const struct http_part *part);
void unfinished_key_free(struct unfinished_key *key);

/* draft.c */
void draft_search(struct draft *draft, const struct http_part *part, enum match_mode mode);
/* Searches for some of the known secrets only. */
void draft_search_among(struct draft *draft, const struct http_part *part,
                        const struct fingerprints *wanted);
bool draft_has_news(const struct draft *draft);
/* Reports the draft if it has anything to say, and empties it. */
void draft_send(struct draft *draft);
/* Lets a held socket go on, unless part of what it holds is yet to be judged. */
void connection_release(struct observer *observer, struct connection *connection);

/* stream.c */
/* The bytes of a write, of which context only repeat earlier ones. */
struct http_part event_bytes(const struct event *event);
void stream_feed(struct draft *draft, const struct event *event);
void stream_flush(struct draft *draft);
/* The connection is being forgotten. */
void stream_end(struct draft *draft);
/* Takes bytes that follow the last ones, whatever their offset. */
void stream_append(struct draft *draft, const struct http_part *bytes);
bool stream_is_waiting(const struct connection *connection);

/* sendfile.c */
void stream_feed_file(struct draft *draft, const struct event *event);

/* session.c */
void sessions_init(struct observer *observer);
/* Keeps plaintext until its socket is known. */
void session_keep(const struct actor *actor, struct process *process, const struct event *event);
/* A write to a socket has named the session. */
void session_bind(struct draft *draft, uint64_t id);
/* With an id, only that process's sessions, and whatever their deadline. */
void sessions_expire(struct observer *observer, uint64_t boottime, const struct process_id *id);

/* lookup.c */
void lookups_init(struct observer *observer);
void lookup_ask(struct draft *draft, const char *name, size_t len);
/* The name without the search domain at its end, redacted. NULL if it ends in none. */
const char *lookup_stem(const struct actor *actor, const char *name, size_t len);
/* Returns false if the bytes are no DNS query. */
bool on_dns_query(struct draft *draft, const struct event *event);
void on_dns_answer(const struct actor *actor, struct connection *connection,
                   const struct event *event);
void on_libc_lookup(const struct actor *actor, const struct event *event);
void on_libc_answer(const struct actor *actor, const struct event *event);

/* resolved.c */
bool is_resolved_connection(const struct connection *connection);
/* Returns false if the bytes are no lookup. */
bool on_resolved_query(struct draft *draft, const struct event *event);
void on_resolved_answer(const struct actor *actor, struct connection *connection,
                        const struct event *event);

/* metadata.c */
void metadata_watch_services(struct observer *observer);
/* An answer gave a name this address. */
void metadata_follow_name(struct observer *observer, const char *name,
                          const struct address *address);
void on_metadata_reply(const struct actor *actor, struct connection *connection,
                       const struct event *event);
