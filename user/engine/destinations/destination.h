/* Where a send goes, and how much of what is said about that place can be believed. */
#pragma once

#include "engine/bounds.h"
#include "engine/destinations/resolved_names.h"

/* Borrows from the fact and from the sandbox's names. */
struct destination {
    const struct send_fact *send;
    const char *names[MAX_NAMES + 1]; /* that the resolver gave for the peer, the latest first */
    size_t name_count;
    const char *chosen; /* the one of them that the request names */
    /* Other forms under the search list: of the chosen name, or else of any. */
    const char *synonyms[MAX_SYNONYMS];
    size_t synonym_count;
    const char *target;            /* named to a proxy; for an address, its name if it has one */
    struct address target_address; /* that was named, or that the sandbox knows for the name */
    const char *claims[2];         /* Host and SNI, where they are names */
    bool relayed;                  /* the peer is a proxy that was configured before the watch */
    bool via_container_engine;     /* the peer is one, and any target is a registry */
    bool presumed; /* its name is the request's word: the lookup may have come before the watch */
    bool is_model_provider; /* set by departure_init() */
};

/* sandbox may be NULL. */
void destination_init(struct destination *to, const struct resolved_names *resolved,
                      const struct send_fact *send);
/* The socket's other end, whatever the request asks of it. */
struct destination destination_peer(const struct destination *to);

/* Whether it is certain to be one of the hosts. Homes, --allow and exceptions go by this. */
bool destination_is_among(const struct destination *to, const struct hosts *hosts);
/* The same for the host that was named to a proxy, whoever that proxy is. */
bool destination_target_is_among(const struct destination *to, const struct hosts *hosts);
/* Whether it aims at one of them, which takes a proxy request at its word. */
bool destination_aims_at(const struct destination *to, const struct hosts *hosts);

/* The name that it is known by, or NULL, and the port there. */
const char *destination_name(const struct destination *to);
uint16_t destination_port(const struct destination *to);
/* Equal for sends that one incident stands for. */
uint64_t destination_key(const struct destination *to);
