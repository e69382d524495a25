/* The hosts that a watch reached or looked up, from which --learn makes the allowlist. */
#pragma once

#include "base/table.h"
#include "engine/engine.h"
#include "observe/observer.h"

/* What the watch needed of one host. */
struct needed {
    ARRAY(uint16_t) ports; /* none for a name that was only looked up */
    char *spelling;        /* the host with no label hidden, or NULL; from needs_spell_hosts() */
    bool any_port;
    bool looked_up;
    int error;    /* of a connect that failed */
    char *unread; /* why some of what was sent there was not read */
    /* The internal endpoints that it led to, which a public name does not open. */
    struct strings addresses;
    char *alert; /* the first alert of medium severity or more that names the host */
    /* The host is kept off the allowlist, because no proposed home would end that alert. */
    bool left_out;
};

struct needs {
    struct table *hosts;     /* from a name or an address to its struct needed */
    struct table *searched;  /* from a name that ends in a search domain to the name without it */
    struct table *tunnels;   /* from a domain to the alert about queries under it */
    struct strings unusable; /* names that cannot be listed; see host_can_be_listed() */
    bool overflowed;
};

void needs_init(struct needs *needs);
void needs_free(struct needs *needs);

/* A peer's name or else its address, as the allowlist spells it. NULL if it has neither. */
const char *listed_host(const char *name, const struct address *address,
                        char text[ADDRESS_TEXT_MAX]);
/* Whether a host is one name or address, and no pattern, apart from any redacted labels. */
bool host_can_be_listed(const char *host);
/* Finds or makes a host's entry. Returns NULL if the host is NULL or cannot be listed. */
struct needed *needs_entry(struct needs *needs, const char *host);

void needs_add_fact(struct needs *needs, const struct engine *engine, const struct fact *fact);
/* Call it for an alert about data in DNS queries. No name under that domain will be listed. */
void needs_add_tunnel(struct needs *needs, const char *name, const char *alert);
/*
 * Call it once, after the last fact. It adds the short names that a resolver tried under search
 * domains, unless a host that was reached covers them already.
 */
void needs_add_searched_names(struct needs *needs);
/*
 * Call it after needs_add_searched_names(). It sets each host's spelling, and asks the observer,
 * unless that is NULL, for the redacted labels of hosts that were reached.
 */
void needs_spell_hosts(struct needs *needs, const struct observer *observer);
/* Adds the allowlist's entries, in order, and a note on each host that is not simply listed. */
void needs_list(const struct needs *needs, struct strings *allow, struct strings *notes);
