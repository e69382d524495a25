/*
 * Looks names up in the caller's DNS without blocking. Those who want one name at the same time
 * share one query, and its answer is kept for a short while.
 */
#pragma once

#include <sys/queue.h>

#include "broker/net/hosts_file.h"

struct event_base;
struct lookups;

struct lookup_waiter {
    /* With no address, problem says why. It is never called from within lookup_start(). */
    void (*handler)(struct lookup_waiter *waiter, const struct address_list *addresses,
                    const char *problem);
    LIST_ENTRY(lookup_waiter) link;
    bool waits;
};

/* The settings are a file in the form of resolv.conf, which is read at the first lookup. */
struct lookups *lookups_new(struct event_base *events, const char *settings_path);
void lookups_free(struct lookups **lookups);

/* The addresses of a name that was looked up lately, or NULL. */
const struct address_list *lookup_recall(struct lookups *lookups, const char *name);
/* Returns -EBUSY if too many names are being looked up. */
int lookup_start(struct lookups *lookups, const char *name, struct lookup_waiter *waiter);
/* Does nothing to a waiter that does not wait. */
void lookup_cancel(struct lookup_waiter *waiter);
