/* What the engine concludes: alerts and summaries. A handler borrows them only for its call. */
#pragma once

#include "facts/container.h"
#include "rules/detection.h"
#include "rules/home_rule.h"

enum evidence {
    EVIDENCE_VALUE,
    EVIDENCE_FLOW,
    EVIDENCE_BEHAVIOR,
};

struct alert_process {
    struct process_id id;
    const char *executable; /* NULL if its exec was not seen */
    const char *script;
    const char *directory;
    text_list args;
    uint32_t uid;
    const char *user;
};

struct alert_credential {
    fingerprint_t fingerprint;
    const char *kind;
    const char *title; /* "a GitHub token" */
    const char *origin;
    const char *label;
    const char *key_id;
    const char *subject;
    uint64_t expires;
    const char *rotate;
    const struct location *location; /* where it was first found */
    /* The next four are set only for value evidence. */
    const char *encoding;
    const char *field; /* the name of the header, parameter or field */
    enum place place;
    bool as_key; /* it was sent the way clients send keys */
    bool decoy;  /* these two are as in struct credential_fact */
    bool passed;
};

/* One step from source to exit. */
struct hop {
    const char *type; /* "source", "process", "file", "pipe", "unix", "loopback", "args", "exit" */
    const char *name; /* an origin, an executable, a path or a destination; NULL for a pipe */
    struct process_id process;
};

struct alert_destination {
    struct address address; /* unset for stdout, Unix sockets and a name behind a proxy */
    uint16_t port;
    const char *domain;  /* what DNS, or a configured proxy, vouches for; or the name asked for */
    const char *claimed; /* a Host, SNI or proxy target that nothing vouches for */
    const char *proxy;   /* "host:port", if the request went through one */
    const char *socket_path;
    enum transport transport;
    enum tls_state tls;
    const char *method;
    const char *path;
    bool brokered;
    struct address client; /* these two are as in struct send_fact */
    uint16_t status;
};

enum outcome {
    OUTCOME_UNKNOWN,
    OUTCOME_SUCCESS,
    OUTCOME_FAILURE,
};

struct alert {
    const char *id;       /* the same in a replay */
    const char *incident; /* the id of the first alert for this process and destination */
    uint64_t time;        /* of the first fact in it */
    const struct rule *rule;
    enum severity severity;
    enum evidence evidence;
    const char *message; /* "an AWS secret key went to collector.test:443" */
    const char *proof;   /* "its value, base64-encoded, inside TLS" */
    const char *advice;
    const char *standing; /* why no home excused it: the field "standing" of rules */
    const char *sandbox;
    const struct container *container; /* of the process, or NULL */
    const char *home;                  /* the sandbox's $HOME, or NULL */
    const struct folders *folders;
    struct alert_process process;
    LIST(struct alert_process) ancestors; /* the parent first */
    LIST(struct alert_credential) credentials;
    LIST(struct hop) path;
    bool has_exit;
    enum exit_type exit;
    const char *encoding;
    struct alert_destination destination;
    enum outcome outcome; /* of the send */
    bool blocked;
    bool would_block;    /* --enforce would have blocked it, but this is a dry run */
    bool masked;         /* only the values were kept back, and the rest of the request went on */
    const char *refusal; /* as in struct send_fact */
    uint64_t count;      /* how many observations this alert covers */
};

enum verdict {
    VERDICT_CLEAN,
    VERDICT_INCONCLUSIVE,
    VERDICT_ALERTS,
};

struct tally {
    const char *name;
    uint64_t count;
};

typedef LIST(struct tally) tally_list;

/* The last record of a watch, or of one sandbox of a monitor. */
struct summary {
    const char *id;
    uint64_t time;
    uint64_t duration;
    const char *sandbox;
    const struct container *container; /* the container or pod that the sandbox is, or NULL */
    bool final;                        /* it is of the whole watch, not of one sandbox */
    enum verdict verdict;
    text_list reasons; /* what could have hidden a leak; given with any verdict */
    uint64_t alerts[SEVERITIES];
    uint64_t repeats; /* observations that an earlier alert had covered */
    uint64_t facts;
    uint64_t processes;
    LIST(struct alert_credential) credentials; /* those that the sandbox had */
    uint64_t lost;
    tally_list losses;     /* by cause */
    tally_list exceptions; /* hits, by reason */
    text_list unread;      /* TLS connections whose plaintext was not seen */
    int32_t status;        /* as in struct end_fact */
};

const char *evidence_name(enum evidence evidence);
const char *verdict_name(enum verdict verdict);
