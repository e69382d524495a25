/*
 * The records that pass between the tap and the detector. Each starts with one of these structs.
 * A text that follows it ends in a NUL.
 *
 * An exchange has one or more RECORD_PLAINTEXTs, and then one or two RECORD_OUTCOMEs. Its parts
 * together are one HTTP/1.1 request and any WebSocket frames, or the bytes of a relay.
 */
#pragma once

#include "base/address.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* Followed by the host, which is empty if the client dialled an address that has no name. */
struct route_record {
    uint64_t connection;
    struct address address;
    uint16_t port;
    uint16_t client_port;
    uint32_t tls;
    uint64_t lease;
    struct address client;
};

enum part_flag {
    PART_FIRST = 1 << 0,
    PART_LAST = 1 << 1,
    /* The rest are set on a first part. */
    PART_RELAY = 1 << 2,
    PART_PROMPT = 1 << 3,
    PART_REFUSED = 1 << 4, /* an earlier filter has refused it, so nothing awaits a verdict */
};

/*
 * RECORD_PLAINTEXT. In a first part, a struct route_record and the decoy of each login follow. Then
 * come the bytes.
 */
struct part_record {
    uint64_t exchange;
    uint16_t flags; /* enum part_flag */
    uint16_t logins;
    uint32_t maskable; /* so many of the last bytes are a whole prompt, which may be masked */
};

/* Bytes to overwrite, counted from the start of what is maskable. */
struct mask_range {
    uint32_t start;
    uint32_t end;
};

#define MASK_BYTE '*'

/*
 * RECORD_VERDICT. A refusal is followed by its cause and its sentence. Otherwise any number of
 * struct mask_range follow, for the last of the parts that may go.
 */
struct verdict_record {
    uint64_t exchange;
    uint32_t parts; /* how many of its parts have been judged so far */
    uint32_t refused;
};

enum outcome_flag {
    OUTCOME_LAST = 1 << 0,
    OUTCOME_ANSWERED = 1 << 1, /* by the destination */
    OUTCOME_REFUSED = 1 << 2,  /* by the proxy */
};

/* RECORD_OUTCOME. The cause and the sentence of any refusal follow. */
struct outcome_record {
    uint64_t exchange;
    uint32_t flags; /* enum outcome_flag */
    uint32_t status;
};

enum denial_type {
    DENIAL_LOOKUP,     /* the route has only a host and a client's port */
    DENIAL_CONNECTION, /* a cause follows the route, and perhaps a sentence and a uint16_t status */
    DENIAL_DATAGRAM,   /* a cause follows the route */
    DENIAL_NONE,       /* the record only brings the count of lost ones */
};

/* The causes of a denial or a refusal that the detector tells from the rest. */
#define CAUSE_NOT_ALLOWED "not_allowed"
#define CAUSE_REVOKED "revoked"
#define CAUSE_BROKEN_OFF "broken_off"
#define CAUSE_NO_LEASE "no_lease"

/* RECORD_DENIAL. A struct route_record follows. */
struct denial_record {
    uint32_t type; /* enum denial_type */
    uint32_t lost; /* denials and refusals that found no room on the link since the last record */
};

/* The proxy's answer to a RECORD_REVOKE, which is a record of the same type. */
struct revoked_record {
    uint64_t exchanges; /* that it broke off */
};

#pragma GCC diagnostic pop
