/*
 * What the engine makes of one write to an exit: where it goes, whose key it logs in with, and the
 * standing of each value that was seen in it.
 */
#pragma once

#include "engine/detect/leak.h"
#include "engine/sandbox/context.h"

/* Whose key a request to a model provider logs in with. */
enum login {
    LOGIN_NONE, /* or it cannot be told, or the destination is no model provider */
    LOGIN_OWN,
    LOGIN_FOREIGN,
};

struct send_judgement {
    const struct fact_context *context;
    const struct send_fact *send;
    struct destination to;
    struct destination peer;
    struct delivery delivery;
    uint64_t time;
    enum login login;
    bool is_allowed;
    bool is_handoff;           /* it goes to a container engine, so its values are not judged */
    bool by_value_only;        /* only values count: opaque parts are no evidence */
    bool by_expected_reader;   /* the message was read, and its sender is an expected reader */
    ARRAY(struct leak) values; /* one for each sighting; each owns only its credential */
};

/* Changes nothing in the engine. */
void send_judgement_init(struct send_judgement *judgement, const struct fact_context *context,
                         const struct fact *fact);
void send_judgement_free(struct send_judgement *judgement);

/* Who a value in the send is meant for: the destination, or the proxy on the way. */
const struct destination *send_recipient(const struct send_judgement *judgement,
                                         const struct sighting *sighting);
bool send_is_to_metadata(const struct send_judgement *judgement);
bool send_opens_tunnel(const struct send_fact *send);
