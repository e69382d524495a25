/* Homes: whether a destination excuses a credential, and if not, why not. */
#pragma once

#include "engine/credentials/credential.h"
#include "engine/destinations/destination.h"

enum standing {
    STANDING_HOME, /* excused */
    /* A value. */
    STANDING_ELSEWHERE,     /* it has homes, and this is none of them */
    STANDING_MISPLACED,     /* at a home, but not where its kind authenticates */
    STANDING_PROMPT,        /* in the body of a request to a model provider */
    STANDING_SIGNING,       /* a key that only signs */
    STANDING_UNKNOWN_HOME,  /* no home is known, and it travels as clients send keys */
    STANDING_DISGUISED,     /* no home is known, and it does not */
    STANDING_TOGETHER,      /* no home is known, and it left in a dump of such secrets */
    STANDING_DUMPED,        /* no home is known, and it left with a secret that has one */
    STANDING_SECOND_DOMAIN, /* no home is known, and it has logged in at an unrelated domain */
    /* Flow. */
    STANDING_MARKED,
    STANDING_AMBIENT, /* from a file that applications load all the time */
    STANDING_PICKED,  /* from getenv() or a command line */
    STANDING_MADE,    /* from the environment of code that made the opaque part itself */
};

const char *standing_name(enum standing standing);
/* A sentence on what the standing of that name means, or NULL. */
const char *standing_meaning(const char *name);

enum standing standing_of_value(const struct rules *rules, const struct credential *credential,
                                const struct sighting *sighting, const struct destination *to);
/* What a value's standing becomes beside those of the others that left with it. */
enum standing standing_among_others(enum standing standing, bool with_known, bool in_dump);
/* Whether it is that of a value that is known to belong somewhere else. */
bool standing_is_known(enum standing standing);

bool is_home_for_flow(const struct rules *rules, const struct credential *credential,
                      const struct destination *to);
