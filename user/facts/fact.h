/*
 * Facts: what happened, with every secret replaced by its fingerprint. They are all that the
 * engine and a trace ever see. A fact borrows its strings, which are valid UTF-8, and its lists.
 * A string that does not apply is NULL.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/address.h"
#include "base/array.h"

/* A keyed hash of a secret's value. Written as 16 hexadecimal digits. */
typedef uint64_t fingerprint_t;

#define LIST(type)                                                  \
    struct {                                                        \
        type const *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                               \
    }

typedef LIST(const char *) text_list;
typedef LIST(fingerprint_t) fingerprint_list;

static inline text_list text_list_of(const struct strings *strings)
{
    return (text_list){(const char *const *)strings->items, strings->count};
}

static inline bool fingerprint_list_has(const fingerprint_list *list, fingerprint_t fingerprint)
{
    array_each(item, list) {
        if (*item == fingerprint)
            return true;
    }
    return false;
}

/* Identifies a process even if its PID is reused. All zeros is no process. */
struct process_id {
    uint64_t pid;
    uint64_t start; /* clock ticks after boot */
};

static inline bool process_id_equal(struct process_id a, struct process_id b)
{
    return a.pid == b.pid && a.start == b.start;
}

enum fact_type {
    FACT_START,       /* the first fact */
    FACT_RULES,       /* the user's rules: after FACT_START, and at each reload */
    FACT_SANDBOX,     /* before a sandbox's other facts */
    FACT_SANDBOX_END, /* a monitored sandbox is gone; no body */
    FACT_CONTAINER,   /* before an exec names it */
    FACT_CREDENTIAL,  /* before a sandbox's other facts name the fingerprint */
    FACT_FORK,
    FACT_EXEC, /* also describes a process that was there before the watch */
    FACT_ARGS, /* replaces an exec's arguments, which held a secret that was learned later */
    FACT_EXIT,
    FACT_OPEN,   /* of a credential file, or an attempt */
    FACT_READ,   /* of a credential file, a process or a metadata service */
    FACT_GETENV, /* of a variable that holds a secret */
    FACT_PUT,    /* a write to a channel that stays inside the watch */
    FACT_TAKE,   /* a read from such a channel */
    FACT_RESET,  /* a channel no longer holds what was put in it */
    FACT_NAME,   /* a configured resolver, or the hosts file, gave an address for a name */
    FACT_CONNECT,
    FACT_SEND,    /* a write to an exit */
    FACT_SENT,    /* how the last send on that connection ended */
    FACT_BLOCK,   /* enforcement denied something; the body is a send_fact */
    FACT_REQUEST, /* `credtrace broker` passed a request on, or refused it; likewise */
    FACT_GAP,     /* something was lost, or could not be seen */
    FACT_END,     /* the last fact */
    FACT_TYPES,
};

struct start_fact {
    const char *mode;   /* "run", "monitor" or "broker" */
    const char *sensor; /* "ebpf", "preload" or "none" */
    const char *version;
    const char *host;
    const char *id; /* random: tells one watch from another, and seeds each event.id */
    bool enforce;
    bool dry_run;
    bool broker;
};

struct rules_fact {
    text_list files;   /* each rule file's JSON */
    const char *flags; /* --allow and --secret-env, as one more rule file */
};

struct sandbox_fact {
    /* "run", "job", "container", "pod", "unit", "pattern", "cgroup", "host", "lease" or "broker" */
    const char *type;
    const char *cgroup;
    const char *home;
    text_list proxies; /* "host:port" of each proxy that was configured before the watch */
    bool brokered;     /* it holds decoys, and its only way out is the broker */
};

/* What a container's engine calls it. A fact with no id is of a pod as a whole. */
struct container_fact {
    const char *id;
    const char *runtime; /* "docker", "podman" or "containerd" */
    const char *name;
    const char *image;
    text_list labels; /* each is "key=value" */
    const char *pod;
    const char *pod_id;
    const char *namespace;
    text_list pod_labels;
    bool is_sandbox; /* the sandbox is this container or pod, and nothing else */
};

/*
 * A second fact for a fingerprint adds an origin and homes. It comes only before the watch, or from
 * the environment that a CI runner gives to a step.
 */
struct credential_fact {
    fingerprint_t fingerprint;
    const char *kind;
    const char *origin;  /* "env:NAME", "file:/path", "argv", "metadata:…" or "process:PID" */
    const char *label;   /* what it is called there: a key or a variable */
    const char *key_id;  /* what identifies it without being secret */
    const char *subject; /* of a JWT */
    uint64_t expires;    /* seconds since the epoch, or 0 */
    text_list homes;     /* from where it was found; its kind's homes are not repeated */
    bool scanned;        /* false if it is too short or guessable for a message to rule it out */
    uint32_t length;     /* of what is scanned for, up to MESSAGE_SIZE_MAX */
    bool seen_leaving;   /* it was not known until its shape showed at an exit */
    bool before_watch;   /* it comes from configuration, and not from watched code */

    text_list likely_homes; /* guessed from nearby settings; they excuse, but are not certain */
    bool by_name;           /* only its variable's or file's name says that it is of this kind */
    bool bound;             /* its tool sends it only to the homes that it was found with */
    bool decoy;             /* the broker made it, to stand for the credential of this origin */
    bool passed;            /* --pass lets its real value into a brokered sandbox */
};

/* Where in a request a value stood. */
enum place {
    PLACE_RAW,    /* not HTTP */
    PLACE_HEADER, /* name: the header's, in lower case */
    PLACE_QUERY,  /* name: the parameter's */
    PLACE_URL,    /* elsewhere in the request target, or in the host name */
    PLACE_BODY,   /* name: the form field or JSON key whose whole value it is, if any */
};

/* The prefix of a sighting's name when the JSON key is not in the outermost object. */
#define NESTED_FIELD "*/"

/* A sighting: a secret's value was seen in some bytes. */
struct sighting {
    fingerprint_t fingerprint;
    const char *encoding; /* "plain", or outermost first: "base64", "base64+hex", "basic" */
    enum place place;
    const char *name;
};

typedef LIST(struct sighting) sighting_list;

struct fork_fact {
    struct process_id parent;
};

struct exec_fact {
    struct process_id parent;
    const char *executable;
    const char *script; /* what an interpreter was given to run, resolved */
    const char *directory;
    const char *container; /* its id */
    text_list args;
    uint32_t uid;
    const char *user;
    fingerprint_list environment; /* the secrets in it */
    sighting_list sightings;      /* values in the arguments */
    bool opaque_args;             /* an argument holds a blob that could be a secret in disguise */
    bool opaque_env; /* a variable that the parent did not start with holds such a blob */
    bool fresh;      /* the executable or script changed after the watch began */
    bool installed;  /* the executable and the script are installed software */
    bool in_project; /* one of them is a project's own; with neither flag, paths decide */
};

struct args_fact {
    text_list args;
};

struct exit_fact {
    int32_t status; /* as wait() gives it */
};

enum source_type {
    FROM_FILE,
    FROM_ENVIRON,
    FROM_MEMORY,
    FROM_METADATA,
};

/* The body of FACT_OPEN and FACT_READ. */
struct read_fact {
    enum source_type source;
    const char *kind;   /* of the catalogue entry that names the file or service */
    const char *origin; /* "file:/path", "process:PID" or "metadata:host/path" */
    uint64_t channel;   /* a file's, as in a channel_fact */
    struct process_id target;
    /*
     * The credentials in it. Memory, or a file that cannot be parsed, gets one placeholder
     * credential.
     */
    fingerprint_list credentials;
    int32_t error; /* open: the errno */
};

struct getenv_fact {
    const char *name;
    fingerprint_list credentials;
    bool listing; /* it is listing every variable, which undoes the last getenv */
};

enum hop_type {
    HOP_FILE,
    HOP_PIPE,
    HOP_UNIX,
    HOP_LOOPBACK,
};

/* The body of FACT_PUT, FACT_TAKE and FACT_RESET. A channel's id is the same in every sandbox. */
struct channel_fact {
    uint64_t channel;
    enum hop_type type;
    const char *name; /* put: a path, or "address:port"; may come with the first put only */
    bool response;    /* put: by the accepting side of a socket */
    sighting_list sightings;
};

struct name_fact {
    const char *name; /* the one asked for, not its CNAMEs: anyone can point an alias at a home */
    struct address address;
    text_list synonyms; /* its shorter and longer forms under the sandbox's search domains */
};

enum exit_type {
    EXIT_NETWORK,
    EXIT_DNS,
    EXIT_RESPONSE,
    EXIT_STDOUT,
};

enum transport {
    TRANSPORT_NONE,
    TRANSPORT_TCP,
    TRANSPORT_UDP,
    TRANSPORT_RAW,
    TRANSPORT_UNIX,
};

enum tls_state {
    TLS_NONE,
    TLS_HELLO,  /* a handshake began: what it will carry is yet to come */
    TLS_READ,   /* this is the plaintext */
    TLS_UNREAD, /* application data went by unseen */
};

/* What a message holds beside the values that were seen in it. */
enum reading {
    READING_UNSTATED, /* nothing was sent, it is a DNS query, or the trace is too old to say */
    READING_PLAIN,    /* read in full, and no part could be a secret in disguise */
    READING_OPAQUE,   /* read, with a part that does not decode and looks random */
    READING_UNREAD,   /* not seen, or past a bound */
};

/* The sizes of opaque parts are counted this far. */
#define MESSAGE_SIZE_MAX 48

/*
 * The body of FACT_CONNECT, FACT_SEND, FACT_SENT and FACT_BLOCK. A send is reported for a process's
 * first write on a connection, its first after its mark changed, each HTTP request, each DNS query,
 * each sighting, and whenever a message turns out to be more opaque than it was. Every send repeats
 * what is known of the connection. Names are in lower case and carry no port.
 */
struct send_fact {
    enum exit_type exit;
    enum transport transport;
    uint64_t connection;
    struct address address;
    uint16_t port;
    uint16_t local_port;
    enum tls_state tls;
    const char *socket_path;
    const char *question; /* EXIT_DNS: the name asked for */
    const char *asked;    /* that name without the search domain that it ends in, if any */
    const char *domain;   /* the end of that name which someone can have registered */
    const char *sni;
    const char *host;   /* the current request's Host or :authority */
    const char *relay;  /* "address:port" of a relay inside the watch; the rest is of its far end */
    const char *target; /* the host that a CONNECT, an absolute URL or SOCKS named to a proxy */
    uint16_t target_port;
    bool http;          /* the connection speaks HTTP */
    bool container_api; /* it speaks Docker's API; the target is a registry that is logged in at */
    bool followed;      /* it is for a container that the watch follows */
    bool inside;        /* connect: the listener is watched, in the same sandbox */
    bool lookup_missed; /* the sender predates the watch, so its lookup may have been missed */
    int32_t error;      /* connect and sent: the errno, or 0 */
    const char *method; /* with path, on a send that says anything new of a request */
    const char *path;   /* without the query */
    text_list urls;     /* hosts of URLs in that request's query or the start of its body */
    sighting_list sightings;

    enum reading content;
    uint32_t opaque_size; /* how many bytes of a secret the opaque parts could hold together */
    uint32_t made_size;   /* the longest opaque part that the sender's own code made */
    uint32_t unsure_size; /* the longest opaque part that it may have made */
    const char *unread;   /* why it is unread: a name such as "unread_tls" or "unpack_limit" */

    const char *signed_by;   /* the id of the key that signed the current request */
    fingerprint_list logins; /* the keys of the connection's latest request that had one */
    bool unknown_key;        /* that key is no known secret */
    bool blocked;            /* enforcement kept it from arriving */
    bool would_block;        /* enforcement would have, but this is a dry run */

    /*
     * The broker saw it, and vouches for the host. Each request has a connection number of its own.
     * The address is set only where the client dialled the real one.
     */
    bool brokered;
    bool prompt;               /* the body, or each WebSocket message, is input for a model */
    fingerprint_list attached; /* the decoys that stand where the broker swaps them */
    fingerprint_list masked;   /* the secrets that it overwrote, to let the rest through */
    uint16_t status;           /* sent and block: of the response, or 0 */
    const char *refusal;       /* why the broker itself answered: a name such as "no_grant" */
    const char *reason;        /* the same, as the sentence that the client was given */
    struct address client;     /* under `credtrace broker`: where the request came from */
};

/* A gap that names no sandbox concerns them all. Any gap keeps a verdict from being clean. */
struct gap_fact {
    const char *cause; /* a name such as "queue_full", "io_uring" or "static_executable" */
    const char *detail;
    uint64_t lost; /* events or entries; 0 for a blind spot */
};

struct end_fact {
    int32_t status; /* the command's exit status as a shell gives it, or -1 */
};

struct fact {
    enum fact_type type;
    uint64_t time; /* nanoseconds since the epoch; never less than the previous fact's */
    const char *sandbox;
    struct process_id process;
    union {
        struct start_fact start;
        struct rules_fact rules;
        struct sandbox_fact new_sandbox;
        struct container_fact container;
        struct credential_fact credential;
        struct fork_fact fork;
        struct exec_fact exec;
        struct args_fact new_args;
        struct exit_fact exit;
        struct read_fact read;
        struct getenv_fact getenv;
        struct channel_fact channel;
        struct name_fact name;
        struct send_fact send;
        struct gap_fact gap;
        struct end_fact end;
    };
};

typedef void fact_handler(const struct fact *fact, void *context);

/* The words that traces, rules and outputs use, such as "exec", "stdout" and "header". */
const char *fact_type_name(enum fact_type type);
const char *place_name(enum place place);
const char *source_type_name(enum source_type source);
const char *hop_type_name(enum hop_type type);
const char *exit_type_name(enum exit_type exit);
const char *transport_name(enum transport transport);
const char *tls_state_name(enum tls_state tls);
const char *reading_name(enum reading reading);
