/* Runs requests through the real grants filter, between a scripted client and destination. */
#pragma once

#include "broker/exchange/exchange.h"

/* In each text, ' stands for ". */
struct scripted_request {
    const char *line;   /* "GET host/path". The methods WS and RELAY start those exchanges */
    const char *body;   /* or NULL */
    const char *header; /* "name: value", or NULL */
    const char *logins; /* origins, with spaces between them, or NULL */
};

struct grants_rig {
    struct broker_session session;
    struct rules *rules;
    size_t arrivals;            /* the heads and pieces that reached the destination */
    struct http_message answer; /* to the latest request, if it was refused */
};

/* grants is the content of the list, or the name of a profile. */
struct grants_rig *grants_rig_new(const char *grants);
void grants_rig_free(struct grants_rig **rig);
/* Adds a credential whose decoy is its origin. homes has spaces between the hosts. */
struct brokered *grants_rig_hold(struct grants_rig *rig, const char *kind, const char *origin,
                                 const char *homes);

struct exchange *grants_rig_send(struct grants_rig *rig, struct scripted_request request);
void grants_rig_send_piece(struct exchange *exchange, enum piece_type type, const char *text);
void grants_rig_respond(struct exchange *exchange, int status, const char *content_type);
void grants_rig_respond_piece(struct exchange *exchange, enum piece_type type, const char *text);
void grants_rig_end_response(struct exchange *exchange);

/* Returns a copy, to free, with " for each '. */
char *with_double_quotes(const char *text);
