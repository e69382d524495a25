/*
 * The socket between the proxy and the analyser. Each side sends typed records, which arrive in
 * order. Neither side ever blocks: records wait in a buffer, and many leave in one write.
 *
 * The proxy parses what hostile code sends, so the analyser checks every field of its records.
 */
#pragma once

#include "base/array.h"
#include "base/log.h"
#include "base/slice.h"

#define RECORD_DATA_MAX ((size_t)64 << 20)
#define LOG_MESSAGE_MAX 1024

enum link_record {
    /* From the analyser. */
    RECORD_CREDENTIAL, /* adds a credential to the keyring, or gives one a new real value */
    RECORD_READY,      /* the keyring is complete, and requests may be served */
    RECORD_VERDICT,    /* on a RECORD_PLAINTEXT: see tap/records.h */
    RECORD_REVOKE,     /* the sandbox loses its network */

    /* From the proxy. */
    RECORD_PLAINTEXT, /* part of what the sandbox sends: see tap/records.h */
    RECORD_OUTCOME,   /* how an exchange ended */
    RECORD_DENIAL,    /* a lookup or a connection was denied */
    RECORD_ISSUED,    /* a server issued a token, and it has a decoy: see keyring.h */
    RECORD_USE,       /* what a request needed, for --learn: see grants/grants.h */
    RECORD_END,       /* the proxy was told to stop, and sends no more */
    RECORD_LOG,       /* a byte for the level, and a message */

    /* Only under `credtrace broker`: see lease/records.h. */
    RECORD_LEASE_BEGIN,
    RECORD_LEASE_END,
    RECORD_HEALTH,
    RECORD_CONTROL,

    /* On the link between the proxy and the source process: see source/messages.h. */
    RECORD_FETCH,
    LINK_RECORDS,
};

struct broker_link;

/* The data lasts until the handler returns, and need not be aligned. */
typedef void record_handler(struct slice data, void *context);

/* Makes the sockets for the two ends of a link. */
int broker_link_pair(int *one, int *other);
/* Takes the socket over. */
struct broker_link *broker_link_new(int socket);
void broker_link_free(struct broker_link **link);
int broker_link_socket(const struct broker_link *link);

/* A record of a type that has no handler is ignored. */
void broker_link_handle(struct broker_link *link, enum link_record type, record_handler *handler,
                        void *context);
/* Queues a record whose data is the two parts, one after the other. */
void broker_link_send(struct broker_link *link, enum link_record type, struct slice first,
                      struct slice second);
/* In the proxy: has the analyser log a message. */
void broker_link_log(struct broker_link *link, enum log_level level, const char *format, ...)
    _printf_(3, 4);
/* Writes what the socket takes. Returns how many bytes still wait. */
size_t broker_link_flush(struct broker_link *link);
/* How many bytes wait to be written. */
size_t broker_link_backlog(const struct broker_link *link);
/* Reads a bounded batch. Returns -EPIPE once the other side is gone. */
int broker_link_read(struct broker_link *link);
/* Hands each whole record that has been read to its handler. Returns 0 or -EPROTO. */
int broker_link_dispatch(struct broker_link *link);
/* Both of the above. */
int broker_link_receive(struct broker_link *link);

/* A struct as a part of a record. */
#define RECORD_PART(object) ((struct slice){(const char *)&(object), sizeof(object)})
/* Moves the start of a record's data into a struct. Returns false if the data is too short. */
bool record_take(struct slice *data, void *object, size_t size);
/* Appends a text and its NUL. */
void record_add_text(struct buffer *record, const char *text);
/* Moves past a text that ends in a NUL, and returns it. Returns NULL if there is none. */
const char *record_take_text(struct slice *data);
