/*
 * An exchange is one request and its response, on their way through a chain of filters.
 *
 * The first filter is the client's connection, and the last is the destination's. A request runs
 * from the first to the last, and its response runs back. Each message is a head, any number of
 * pieces of data, and an end. A filter that has no handler for one of these lets it pass. A filter
 * with a handler passes it on when it chooses, and keeps the order.
 */
#pragma once

#include "base/address.h"
#include "broker/exchange/message.h"
#include "broker/exchange/session.h"

enum flow_direction {
    FLOW_REQUEST,
    FLOW_RESPONSE,
};

enum exchange_kind {
    EXCHANGE_HTTP,
    /* After a response with status 101, each piece is one whole message or control frame. */
    EXCHANGE_WEBSOCKET,
    /* Another protocol, such as SSH. Both heads are empty, and an end is a half-close. */
    EXCHANGE_RELAY,
};

enum piece_type {
    PIECE_BYTES,
    PIECE_TEXT, /* this and the rest are WebSocket's */
    PIECE_BINARY,
    PIECE_PING,
    PIECE_PONG,
    PIECE_CLOSE,
};

/* The bytes last until the handler returns. */
struct data_piece {
    enum piece_type type;
    struct slice bytes;
};

/* Where a client's connection is going. The host is an allowed one. */
struct route {
    char *host; /* a name in lower case, or an address */
    uint16_t port;
    bool tls;
    uint64_t connection;    /* numbers the client's connections, from 1 */
    struct address address; /* that the client dialled */
    uint16_t client_port;   /* with the address, tells a sensor which process this is */
    uint64_t lease;         /* these two are set under `credtrace broker` */
    struct address client;
};

/* Why the broker ends an exchange itself. */
struct refusal {
    int status;
    const char *cause; /* a constant, such as "no_grant" or "bad_request" */
    /* One sentence for the user. It never quotes a secret. */
    const char *sentence;
    uint64_t retry_after; /* seconds, or 0 */
};

struct http_filter {
    const struct filter_type *type;
    struct exchange *exchange;
    size_t index;
    struct request_queue *queue; /* from filter_wait() until all that it holds has been passed */
};

struct filter_handlers {
    void (*head)(struct http_filter *filter);
    void (*data)(struct http_filter *filter, struct data_piece piece);
    void (*end)(struct http_filter *filter);
};

enum body_need {
    BODY_STREAMED, /* the body is whole only if it is small, and its length is stated */
    BODY_WHOLE,
    BODY_DECODED, /* whole, and with its Content-Encoding undone for good */
};

/* Any function may be NULL. */
struct filter_type {
    size_t size; /* of the filter's state, which starts with a struct http_filter, and is zeroed */
    struct filter_handlers request;
    struct filter_handlers response;
    /* Asked once a request's head is known, and before this filter gets it. */
    enum body_need (*body_need)(const struct exchange *exchange);
    /*
     * Every filter is told of a refusal, the client's last. That one answers with
     * refusal_write_response(). If a response has begun, it breaks that off, so that the client
     * sees a failure.
     */
    void (*refused)(struct http_filter *filter, const struct refusal *refusal);
    /* For the filter that a message comes from: it must stop reading, or may go on. */
    void (*pause)(struct http_filter *filter, bool paused);
    /* One pause of the response has ended. For a filter that pauses it too, and waits for others.
     */
    void (*client_ready)(struct http_filter *filter);
    /* Frees the state. It runs from exchanges_sweep(), for every filter, whatever it has seen. */
    void (*close)(struct http_filter *filter);
};

#define FILTERS_MAX 10

struct exchange {
    struct broker_session *session;
    const struct rules *rules; /* that it began under. They outlast it, even after a reload */
    enum exchange_kind kind;
    struct route route;
    struct http_message request;
    struct http_message response;
    /* The credentials whose decoys stand where they authenticate, at a home. */
    ARRAY(struct brokered *) logins;
    struct brokered *signer;        /* of those, the one whose decoy signed the request, or NULL */
    struct brokered *refresh_token; /* and the one that is sent as such, or NULL */

    /* While this is set, the loss of the client does not stop the other filters. */
    bool outlives_client;
    bool is_abandoned; /* the client was lost, and its filter is told nothing more */

    bool responding; /* the response's head has reached the client's filter */
    bool closed;
    unsigned pauses[2]; /* by direction */
    struct http_filter *filters[FILTERS_MAX];
    size_t filter_count;
    struct exchange *prev, *next;
};

/* Copies the route. Returns the client's filter, which fills in the request and passes it on. */
struct http_filter *exchange_new(struct broker_session *session, const struct filter_type *client,
                                 const struct route *route);
/*
 * The client's filter calls this once it has had the response's end, or has lost its client.
 * Nothing reaches it afterwards. The exchange's memory lasts until exchanges_sweep().
 */
void exchange_close(struct exchange *exchange);
/* Tells the filters, and closes the exchange. Does nothing to one that is closed. */
void exchange_refuse(struct exchange *exchange, const struct refusal *refusal);
/* The same. The sentence is made as by printf(). */
void exchange_refusef(struct exchange *exchange, int status, const char *cause, const char *format,
                      ...) _printf_(4, 5);
/* Frees the closed exchanges. The event loop calls it after each round. */
void exchanges_sweep(struct broker_session *session);
/* Refuses every exchange in progress. */
void exchanges_refuse_all(struct broker_session *session, const struct refusal *refusal);

bool exchange_has_login(const struct exchange *exchange, const struct brokered *credential);

/* Each hands something to the next filter in that direction that has a handler for it. */
void filter_pass_head(struct http_filter *filter, enum flow_direction direction);
void filter_pass_data(struct http_filter *filter, enum flow_direction direction,
                      struct data_piece piece);
void filter_pass_end(struct http_filter *filter, enum flow_direction direction);

/*
 * For a filter that needs an answer from elsewhere before it can pass on a head or a piece. The
 * rest of the request is kept from it, in order, until it has passed that on and proceeds.
 */
void filter_wait(struct http_filter *filter);
void filter_proceed(struct http_filter *filter);

/*
 * Back-pressure. A filter that holds too much of a message pauses its source, and resumes it
 * later. The calls nest. A paused source may still pass on what it has read already.
 */
void exchange_pause(struct exchange *exchange, enum flow_direction direction);
void exchange_resume(struct exchange *exchange, enum flow_direction direction);
