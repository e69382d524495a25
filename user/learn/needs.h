/* The hosts that a watch reached or looked up, from which --learn makes the allowlist. */
#pragma once

#include "base/table.h"
#include "engine/engine.h"
#include "observe/observer.h"

struct needed {
    ARRAY(uint16_t) ports; /* none for a name that was only looked up */
    char *spelling;        /* the host with no label hidden, or NULL; from needs_spell_hosts() */
    bool any_port;
    bool looked_up;
    int error;                /* of a connect that failed */
    char *unread;             /* why some of what was sent there was not read */
    struct strings addresses; /* internal ones, with ports, that its public name would not open */
    char *alert;              /* the first of medium severity or more that names it */
    bool left_out;
};

struct needs {
    struct table *hosts;     /* from a name or an address to its struct needed */
    struct table *searched;  /* from a name that ends in a search domain to the rest of it */
    struct table *tunnels;   /* from a domain to the alert about queries under it */
    struct strings unusable; /* names that are no host's */
    bool overflowed;
};

void needs_init(struct needs *needs);
void needs_free(struct needs *needs);

/* How the allowlist spells a peer, or NULL. */
const char *listed_host(const char *name, const struct address *address,
                        char text[ADDRESS_TEXT_MAX]);
/* Whether it is one name or address, once any hidden labels are put back. */
bool host_can_be_listed(const char *host);
/* Finds it, or makes it. NULL if the host is NULL or cannot be listed. */
struct needed *needs_entry(struct needs *needs, const char *host);

void needs_add_fact(struct needs *needs, const struct engine *engine, const struct fact *fact);
/* Leaves out every name under the domain that an alert about DNS names. */
void needs_add_tunnel(struct needs *needs, const char *name, const char *alert);
/* Call it once, after the last fact: lists the names that were tried under search domains. */
void needs_add_searched_names(struct needs *needs);
/* Call it next. It asks the observer, which may be NULL, for the hidden labels of hosts reached. */
void needs_spell_hosts(struct needs *needs, const struct observer *observer);
/* Adds the allowlist's entries, in order, and a note on each host that is not simply listed. */
void needs_list(const struct needs *needs, struct strings *allow, struct strings *notes);
