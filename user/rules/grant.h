/*
 * The entries of the "grants" section. Each says what a sandbox may ask of a host through the
 * broker, and with which credential. A key that a grant leaves out narrows nothing.
 */
#pragma once

#include "base/host.h"
#include "base/slice.h"
#include "rules/folders.h"

#define GRANTS_MAX 4096
#define GRANT_REQUESTS_MAX 1000000
#define REPOSITORY_CHARS LETTERS DIGITS "-_.~/"

/* 0 is no limit. */
struct grant_limits {
    uint64_t requests;
    uint64_t within; /* the seconds in which requests are counted; 0 is the whole run */
    uint64_t concurrent;
    uint64_t tokens;
};

struct grant {
    char *name;                 /* if set, a lease has the grant only if it asks for this name */
    uint64_t key;               /* it stays the same when only the limits or the lifetime change */
    struct strings credentials; /* kinds, and patterns for origins */
    struct strings host_texts;  /* as written */
    struct hosts hosts;
    struct strings methods;
    struct strings paths;
    struct strings repositories;
    struct strings models;
    bool push;
    bool fallback;     /* it gives way at a host that has other grants */
    uint64_t lifetime; /* seconds from the start, or 0 */
    struct grant_limits limits;
    char *json; /* the entry as it was written */
};

static inline bool grant_has_limits(const struct grant *grant)
{
    return grant->limits.requests || grant->limits.concurrent || grant->limits.tokens;
}

/* Whether one of a grant's credentials, which is a kind or an origin, means this credential. */
bool grant_name_fits(const char *name, const char *kind, const char *origin,
                     const struct folders *folders);
/* names are those that a lease asked for. NULL is for `run`, whose sandbox has every grant. */
bool grant_is_held(const struct grant *grant, const struct strings *names);
void grant_free(struct grant *grant);
