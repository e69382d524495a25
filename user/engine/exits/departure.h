/* A departure: one write to an exit, with the standing of each value that was seen in it. */
#pragma once

#include "engine/exits/leak.h"
#include "engine/state.h"

/* Whose key a request to a model provider logs in with. */
enum login {
    LOGIN_NONE, /* or it cannot be told, or the destination is no model provider */
    LOGIN_OWN,
    LOGIN_FOREIGN,
};

struct departure {
    const struct scene *scene;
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
void departure_init(struct departure *departure, const struct scene *scene,
                    const struct fact *fact);
void departure_free(struct departure *departure);

/* Whom a sighted value is for: the destination, or the proxy on the way. */
const struct destination *departure_addressee(const struct departure *departure,
                                              const struct sighting *sighting);
bool departure_is_to_metadata(const struct departure *departure);
bool send_opens_tunnel(const struct send_fact *send);
