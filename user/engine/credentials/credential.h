/*
 * A credential as the engine knows it. It is reference-counted, since marks and pending alerts can
 * outlive its place in the store.
 */
#pragma once

#include "engine/alert.h"
#include "rules/rules.h"

/* Where a credential with no certain home first logged in. */
struct first_login {
    char *name;         /* of that host; NULL if there has been no login */
    struct hosts hosts; /* that host and the rest of its domain */
    bool internal;
    bool at_home;
};

struct credential {
    unsigned refs;
    fingerprint_t fingerprint;
    char *kind;
    char *origin;
    struct strings other_origins; /* where else it was before the watch */
    char *label;
    char *key_id;
    char *subject;
    uint64_t expires;
    ARRAY(struct location) locations; /* every place where it was found; never empty */
    struct hosts found_homes;      /* from those places, and from a user's kind for its variable */
    ARRAY(struct home_rule) given; /* from the entries of "homes" that name it */
    struct hosts homes;            /* found_homes and the hosts in given, together */
    char *declared; /* the user's kind that names its variable, if that is not its own kind */
    struct hosts likely_homes; /* this, by_name and bound are as in struct credential_fact */
    bool by_name;
    bool bound;
    uint32_t length;
    bool scanned;
    bool seen_leaving; /* it was first seen at an exit, and not in a credential file since */
    bool decoy;        /* these two are as in struct credential_fact */
    bool passed;
    bool is_outside; /* the broker keeps it from the sandbox, which was not seen to have a copy */
    bool is_users;   /* it was given to the sandbox, and not brought along by watched code */
    struct first_login first_login;
    struct process_id exchanged_by; /* the last process that may have traded it for a token */
    unsigned reported;              /* a bit for each severity at which an alert has named it */
};

struct credentials {
    struct credential **items;
    size_t count;
    size_t capacity;
};

struct credential *credential_new(const struct credential_fact *fact);
/* A placeholder for a credential that was evicted, or whose fact was lost. It has no home. */
struct credential *credential_forgotten(fingerprint_t fingerprint);
/* Adds the origin and homes of a second fact about it, which may also reveal it as a decoy. */
void credential_merge(struct credential *credential, const struct credential_fact *fact);
/* Adds the homes that the user's rules give to a variable that holds it. */
void credential_declare(struct credential *credential, const struct rules *rules,
                        const char *variable);
/* Empties homes and given, for credential_give_homes() to fill. */
void credential_drop_homes(struct credential *credential);
struct credential *credential_ref(struct credential *credential);
void credential_unref(struct credential **credential);

/* A kind's entry in the rules. For an unknown kind, or NULL, an empty entry with no homes. */
const struct credential_kind *kind_named(const struct rules *rules, const char *kind);
struct alert_credential credential_describe(const struct credential *credential,
                                            const struct rules *rules);

/* Appends a new reference, unless the list has that credential already or holds MAX_NAMED. */
void credentials_add_once(struct credentials *list, struct credential *credential);
void credentials_free(struct credentials *list);
