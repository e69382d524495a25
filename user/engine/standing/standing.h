/*
 * A credential's standing at a destination: whether a home excuses it there, and if not, why not.
 */
#pragma once

#include "engine/credentials/credential.h"
#include "engine/destinations/destination.h"

enum standing {
    STANDING_HOME, /* excused */
    /* With value evidence. */
    STANDING_ELSEWHERE,     /* it has homes, and this is none of them */
    STANDING_MISPLACED,     /* at a home, but not where its kind authenticates */
    STANDING_PROMPT,        /* in the body of a request to a model provider */
    STANDING_SIGNING,       /* a key that only signs */
    STANDING_UNKNOWN_HOME,  /* no home is known, and it travels as clients send keys */
    STANDING_DISGUISED,     /* no home is known, and no client sends a key this way */
    STANDING_TOGETHER,      /* no home is known, and it left in a dump of such secrets */
    STANDING_DUMPED,        /* no home is known, and it left with a secret that has one */
    STANDING_SECOND_DOMAIN, /* no home is known, and it has logged in at an unrelated domain */
    /* With value evidence, in a brokered sandbox. */
    STANDING_UNBROKERED,      /* a real secret logs in, but was neither brokered nor passed */
    STANDING_DECOY,           /* a decoy is printed, in a prompt, or misplaced at its home */
    STANDING_DECOY_ELSEWHERE, /* a decoy goes to any other host */
    /* With flow evidence. */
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
/*
 * A value's standing, given the other values that left with it. with_known: one of those is known
 * to belong elsewhere. in_dump: together they look like a dump.
 */
enum standing standing_among_others(enum standing standing, bool with_known, bool in_dump);
bool standing_is_of_decoy(enum standing standing);
/* Whether the standing means that the value is known not to belong at the destination. */
bool standing_is_known(enum standing standing);

/*
 * Whether the destination is a home for data whose content was not seen. Unlike a value, such data
 * is not excused at a tenant's host, which anyone can rent.
 */
bool is_home_for_flow(const struct rules *rules, const struct credential *credential,
                      const struct destination *to);
