/*
 * Matches the entries of the "homes" section. Each gives homes to one credential, and not to all of
 * its kind.
 */
#pragma once

#include "base/host.h"
#include "rules/folders.h"

/* Where a credential was found. Unlike its value, this stays the same when it is rotated. */
struct location {
    char *origin;
    char *name;   /* of its key or variable, or NULL */
    char *beside; /* a host that stood with it there, or NULL */
};

struct home_rule {
    struct location location; /* patterns; one that is NULL fits anything */
    char *kind;               /* or NULL */
    struct hosts hosts;
    struct strings places; /* where it authenticates at those hosts, beside its kind's places */
    char *warning;         /* repeated at the start of each watch, or NULL */
    char *json;            /* the entry as it was written */
};

bool home_rule_fits(const struct home_rule *rule, const char *kind, const struct location *location,
                    const struct folders *folders);
void home_rule_free(struct home_rule *rule);
void location_free(struct location *location);
