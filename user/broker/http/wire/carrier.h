/*
 * Joins the two ends of an exchange's chain to the network. A carrier is whatever carries one
 * exchange to one peer: an HTTP/1 connection, an HTTP/2 stream or a tunnel. The chain's ends work
 * with any of them, which is how the protocols mix.
 */
#pragma once

#include "broker/exchange/exchange.h"

/* The state of the first or the last filter starts with this. */
struct chain_end {
    struct http_filter filter;
    struct carrier *carrier; /* or NULL */

    bool received_end; /* the peer's message is complete */
    bool sent_end;     /* the carrier has all of the message for the peer */
    bool is_done;      /* of a tunnel: and that has all been written, or never can be */
    bool sends_body;
    int64_t owed; /* bytes of the stated length that are still to be sent, or LENGTH_UNKNOWN */
    size_t backlog;
    uint64_t last_active;

    /* Only of the client's end. */
    bool states_length; /* the request had Content-Length, which a signature may cover */
    bool speaks_http2;
    bool has_hung_up;
};

struct carrier {
    const struct carrier_type *type;
    struct chain_end *end; /* or NULL */
};

/* None of these reads from a peer, writes to one, or passes anything along the chain. */
struct carrier_type {
    void (*send_head)(struct carrier *carrier, const struct http_message *message);
    void (*send_data)(struct carrier *carrier, struct data_piece piece);
    void (*send_end)(struct carrier *carrier, const struct http_message *message);
    /* chain_end_is_paused() has changed. */
    void (*pause)(struct carrier *carrier);
    /*
     * The carrier has lost its end. Unless the end has sent all of its message, the peer must see a
     * failure. cause may be NULL.
     */
    void (*release)(struct carrier *carrier, const struct chain_end *end,
                    const struct refusal *cause);
};

static inline struct chain_end *chain_end_of(struct http_filter *filter)
{
    return container_of(filter, struct chain_end, filter);
}

static inline struct chain_end *exchange_client(const struct exchange *exchange)
{
    return chain_end_of(exchange->filters[0]);
}

static inline struct chain_end *exchange_upstream(const struct exchange *exchange)
{
    return chain_end_of(exchange->filters[exchange->filter_count - 1]);
}

static inline bool chain_end_is_client(const struct chain_end *end)
{
    return end->filter.index == 0;
}

/* Whether both directions are open streams, which end apart from each other. */
bool exchange_is_tunnel(const struct exchange *exchange);
/* Whether a response with this status, to this request, has a body. */
bool response_has_body(const struct http_message *request, int status);
/* The Content-Length to give the peer, or LENGTH_UNKNOWN for none. */
int64_t chain_end_stated_length(const struct chain_end *end, const struct http_message *message);

void chain_end_attach(struct chain_end *end, struct carrier *carrier);
/* Parts the end from its carrier, if it has one, and tells the carrier. */
void chain_end_release(struct chain_end *end, const struct refusal *cause);
/* The same for a carrier that is going away, and needs no telling. Returns the end, or NULL. */
struct chain_end *carrier_detach(struct carrier *carrier);

/* From the chain to the peer. A body that differs from its stated length is refused. */
void chain_end_send_head(struct chain_end *end, const struct http_message *message);
void chain_end_send_data(struct chain_end *end, struct data_piece piece);
void chain_end_send_end(struct chain_end *end, const struct http_message *message);
/* How many bytes wait for the peer. Too many pause their source. */
void chain_end_set_backlog(struct chain_end *end, size_t backlog);

/* From the peer to the chain. The trailers, which may be NULL, are taken over. */
void chain_end_receive_data(struct chain_end *end, struct data_piece piece);
void chain_end_receive_end(struct chain_end *end, struct http_fields *trailers);
bool chain_end_is_paused(const struct chain_end *end);
/* The pause function of both filters. */
void chain_end_pause(struct http_filter *filter, bool paused);

/* The client is gone. A request that is complete goes on for a while: see HUNG_UP_S. */
void chain_end_lose_client(struct chain_end *end);
/* Notes that a tunnel's end is done, and closes the exchange if both are. */
void chain_end_finish(struct chain_end *end);
