/*
 * A supply keeps one source's latest credential: for all sandboxes, or for one if it is minted. It
 * renews before expiry, asks once for all who wait, and backs off while the source fails.
 */
#pragma once

#include "broker/source/value.h"

struct event_base;
struct supplier;
struct supply;

struct supply_waiter {
    /* problem is NULL if the supply has a value that may be used now. */
    void (*ready)(struct supply_waiter *waiter, const char *problem, uint64_t retry_after);
    struct supply *supply; /* while it waits */
    struct supply_waiter *prev, *next;
};

/* The supplier has the link to the source process. It logs through the one to the analyser. */
struct supplier *supplier_new(struct event_base *events, struct broker_link *sources,
                              struct broker_link *analyser);
/* The source process is gone, so each renewal fails from here on. */
void supplier_give_up(struct supplier *supplier);
void supplier_count(const struct supplier *supplier, uint64_t *renewals, uint64_t *failures);

/* It borrows the sandbox's id and the names, which are as in struct mint_order. */
struct supply *supply_new(struct supplier *supplier, const char *source, const char *sandbox,
                          const struct strings *grant_names);
void supply_free(struct supply **supply);
/* The one supply of a source that does not mint. It lasts as long as the supplier. */
struct supply *supplier_shared(struct supplier *supplier, const char *source);
/* The analyser is told of each value, to keep it out of its records: under this kind and lease. */
void supply_report_as(struct supply *supply, const char *kind, uint64_t lease);
/* A value that was got under another definition is no longer used. */
void supply_define(struct supply *supply, const char *definition);

/* The latest value, whose secret is empty before the first. version grows with each change. */
const struct source_value *supply_value(const struct supply *supply, uint64_t *version);
/* Asks the source now, unless the value is fresh. */
void supply_prepare(struct supply *supply);
/* Returns true if the value may be used at once. Otherwise ready() is called, now or later. */
bool supply_await(struct supply *supply, struct supply_waiter *waiter);
void supply_cancel(struct supply_waiter *waiter);
