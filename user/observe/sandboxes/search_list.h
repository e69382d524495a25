/*
 * The domains that a sandbox's resolver appends to the names that it is asked for. Resolvers
 * differ: musl and Go ignore LOCALDOMAIN and RES_OPTIONS, and musl appends nothing to a name that
 * has enough dots. The list holds whatever any of them could try.
 */
#pragma once

#include "base/array.h"
#include "base/table.h"

#define SEARCH_DOMAINS_MAX 32 /* what Kubernetes allows a pod */

/* A zeroed list is empty. */
struct search_list {
    struct strings domains; /* in lower case, with no dot at the end */
    unsigned ndots;         /* a name with fewer dots is tried under the domains first */
    struct table *missing;  /* the latest names that were found not to exist */
};

void search_list_free(struct search_list *list);

/* Adds what resolv.conf says. If that names no domain, the one in the host's name counts. */
void search_list_read_file(struct search_list *list, const char *text, const char *hostname);
/* Adds what a "NAME=value" says, if it is one of the resolver's variables. */
void search_list_read_variable(struct search_list *list, const char *variable);
/* Whether each domain in a text of words is on the list. */
bool search_list_has_all(const struct search_list *list, const char *domains);

/* The length of a name without the list's domain at an index, or 0 if that is not its end. */
size_t search_list_stem(const struct search_list *list, size_t index, const char *name, size_t len);
/* The same for the longest domain that it ends in. */
size_t search_list_shortest_stem(const struct search_list *list, const char *name, size_t len);

void search_list_note_missing(struct search_list *list, const char *name, size_t len);
/* Whether a resolver that is asked for this name would take an answer from under a domain. */
bool search_list_applies_to(const struct search_list *list, const char *name, size_t len);
