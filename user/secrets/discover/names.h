/* Tells from the words in the name of a variable or key how likely its value is to be a secret. */
#pragma once

#include "rules/rules.h"

/* From the least likely to be a secret to the most likely. */
enum name_meaning {
    NAME_NOT_SECRET, /* an id, a hash, a public key, a path */
    NAME_NEUTRAL,    /* the name says nothing either way */
    NAME_AMBIGUOUS,  /* "key" alone, or AUTH_X: a secret, unless its value could be a hash */
    NAME_SECRET,     /* a secret, if its value looks random */
    NAME_PASSWORD,   /* a secret, whatever its value looks like */
};

struct name_class {
    enum name_meaning meaning;
    bool is_last; /* the word for a secret is the last noun: "secrets_prod", but not "secret_ref" */
    bool is_login; /* the value may be "user:password" */
    bool is_vague; /* the name says no more than "key", so the value may be the key of a cache */
    /*
     * An unknown word follows the word for a secret. It may say whose secret this is, as in
     * TOKEN_ACME, or name some other thing, as in TOKEN_SERVICE.
     */
    bool is_open_ended;
    /* Jenkins identifies its stored credentials by UUIDs, and jobs keep those under such names. */
    bool is_credentials;
};

/* The name may be in any letter case, and with any separators. */
struct name_class classify_name(const struct rules *rules, const char *name);
/* Whether a well-known tool sets this variable, which holds no secret whatever its name says. */
bool is_known_setting(const struct rules *rules, const char *name);
/* Whether the name is among "one|two|three", as keys_are_equal() compares. NULL is not. */
bool name_is_any(const char *name, const char *keys);
/* list_has() for a name that may be NULL. */
bool name_is_listed(const struct rules *rules, enum list_id list, const char *name);
