/* A departure: one write to an exit, with the standing of each value that was seen in it. */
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
    bool is_handoff;           /* a container engine takes it, and its values are not judged */
    bool by_value_only;        /* its opaque parts say nothing against the sender */
    bool by_expected_reader;   /* the message was read, and its sender is named as one */
    ARRAY(struct leak) values; /* one for each sighting; they own their credentials alone */
};

/* Changes nothing in the engine. */
void send_judgement_init(struct send_judgement *judgement, const struct fact_context *context,
                         const struct fact *fact);
void send_judgement_free(struct send_judgement *judgement);

/* Whom a sighted value is for: the destination, or the proxy on the way. */
const struct destination *send_recipient(const struct send_judgement *judgement,
                                         const struct sighting *sighting);
bool send_is_to_metadata(const struct send_judgement *judgement);
bool send_opens_tunnel(const struct send_fact *send);
