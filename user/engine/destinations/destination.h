/*
 * Where a send goes. A request can claim any host, so this keeps apart the names that a resolver or
 * a configured proxy vouches for and those that are only claimed.
 */
#pragma once

#include "engine/bounds.h"
#include "engine/destinations/resolved_names.h"

/* It borrows from the fact and from the sandbox's resolved names. */
struct destination {
    const struct send_fact *send;
    const char *names[MAX_NAMES + 1]; /* that the resolver gave for the peer, the latest first */
    size_t name_count;
    const char *chosen; /* the one of those names that the request claims */
    /* Other forms under the DNS search list: of the chosen name, or else of all the names. */
    const char *synonyms[MAX_SYNONYMS];
    size_t synonym_count;
    /* The host that a proxy was asked for; for an address, its name if it has one. */
    const char *target;
    struct address target_address; /* the target's address, if it is known */
    const char *claims[2];         /* Host and SNI, where they are names */
    bool relayed;                  /* the peer is a proxy that was configured before the watch */
    bool via_container_engine;     /* the peer is a container engine; a target is a registry */
    /*
     * The name is only claimed, but is believed because the lookup may have come before the watch.
     */
    bool presumed;
    bool is_model_provider; /* set by send_judgement_init() */
};

/* resolved may be NULL. */
void destination_init(struct destination *to, const struct resolved_names *resolved,
                      const struct send_fact *send);
/* The socket's other end. For a request to a proxy, that is the proxy and not its target. */
struct destination destination_peer(const struct destination *to);

/*
 * Whether the destination is certain to be one of the hosts. Homes, --allow and exceptions use it.
 */
bool destination_is_among(const struct destination *to, const struct hosts *hosts);
/*
 * Whether a proxy request's target is one of the hosts, even if the proxy is not a configured one.
 */
bool destination_target_is_among(const struct destination *to, const struct hosts *hosts);
/*
 * Whether the sender tried to reach one of the hosts. Unlike destination_is_among(), this believes
 * the target that is named to any proxy.
 */
bool destination_aims_at(const struct destination *to, const struct hosts *hosts);

/* The name to show for the destination, or NULL, and the port there. */
const char *destination_name(const struct destination *to);
uint16_t destination_port(const struct destination *to);
/* A key that is equal for the sends that belong in one incident. */
uint64_t destination_key(const struct destination *to);
