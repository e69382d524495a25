/* The last filter, as its connections see it. */
#pragma once

#include "broker/http/io/transport.h"
#include "broker/http/wire/carrier.h"
#include "broker/http/wire/head_reader.h"

/* Why a request got no whole response. It decides whether the request may be sent again. */
enum upstream_failure {
    UPSTREAM_UNTOUCHED, /* the destination certainly did nothing with it */
    UPSTREAM_RETIRED,   /* the same, because the connection ended after serving others */
    UPSTREAM_STALE,     /* a connection that had worked before closed without a word */
    UPSTREAM_BROKEN,
    UPSTREAM_MALFORMED,
};

/* Gives a relay the connection to use, before its head has passed the chain. */
void upstream_adopt(struct exchange *exchange, struct peer_transport *transport);

/* The end has been given a carrier. Sends it as much of the request as has come. */
void upstream_begin(struct chain_end *end);
/* Takes the response's head from the reader, and passes it up the chain. */
void upstream_receive_head(struct chain_end *end, struct head_reader *reader);
/* Sends the request again if that is safe, and otherwise refuses the exchange. */
void upstream_fail(struct chain_end *end, enum upstream_failure failure);
