/* What the name of a variable or key says about its value, in any spelling and letter case. */
#pragma once

#include "base/slice.h"

/* From the weakest claim to the strongest. */
enum name_meaning {
    NAME_NOT_SECRET, /* an id, a hash, a public key, a path */
    NAME_NEUTRAL,
    NAME_AMBIGUOUS, /* "key" alone, or AUTH_X: a secret, unless its value could be a hash */
    NAME_SECRET,    /* a secret, if its value looks random */
    NAME_PASSWORD,  /* a secret, whatever its value looks like */
};

struct name {
    enum name_meaning meaning;
    bool is_last; /* the word for a secret is its last noun: "secrets_prod", but not "secret_ref" */
    bool is_login; /* the value may be "user:password" */
    bool is_vague; /* it says no more than "key", so the value may be the key of a cache */
    /* It ends in an unknown word: whose secret it is, or else a thing that has to do with one. */
    bool is_open_ended;
    bool is_credentials; /* Jenkins gives those a UUID, which jobs keep under such a name */
};

struct name name_read(const char *name);
/* Variables of well-known tools that hold no secret, whatever their names say. */
bool is_known_setting(const char *name);
/* Whether the name is one of the words, written in lower case without separators. */
bool name_is_any(const char *name, const char *words);
