/* The names that one sandbox's resolver gave for addresses, and the proxies configured for it. */
#pragma once

#include "base/host.h"
#include "base/table.h"
#include "engine/common/totals.h"

struct resolved_names {
    struct table *by_address; /* address to struct strings, the latest name last */
    struct table *addresses;  /* name to its latest address: a hint, which makes nothing a home */
    struct table *synonyms;   /* an address and one of its names to struct strings */
    struct hosts proxies;  /* configured before the watch, so a target named to one is believed */
    struct totals *totals; /* counts evictions */
};

void resolved_names_init(struct resolved_names *resolved, struct totals *totals);
void resolved_names_free(struct resolved_names *resolved);

void resolved_names_learn(struct resolved_names *resolved, const struct name_fact *fact);
void resolved_names_set_proxies(struct resolved_names *resolved, const text_list *proxies);

/* The names of an address, the latest last, or NULL. */
const struct strings *resolved_names_of(const struct resolved_names *resolved,
                                        const struct address *address);
/* The other forms that one of an address's names has under the DNS search list, or NULL. */
const struct strings *resolved_synonyms(const struct resolved_names *resolved,
                                        const struct address *address, const char *name);
/* The address that a name last had, or NULL. */
const struct address *resolved_address(const struct resolved_names *resolved, const char *name);
