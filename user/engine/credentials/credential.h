/* A credential as the engine knows it. Marks and pending alerts keep it alive past its table. */
#pragma once

#include "engine/alert.h"
#include "rules/rules.h"

/* Where a credential with no certain home first logged in. */
struct first_login {
    char *name;         /* of that host; NULL if there has been no login */
    struct hosts hosts; /* those that are related to it */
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
    struct hosts found_homes;         /* from there, and from a kind that names its variable */
    ARRAY(struct home_rule) given;    /* the hosts and places of the entries that name it */
    struct hosts homes;               /* the hosts of those two together */
    char *declared; /* the user's kind that names its variable, if that is not its own kind */
    struct hosts likely_homes; /* these three as in a credential_fact */
    bool by_name;
    bool bound;
    uint32_t length;
    bool scanned;
    bool seen_leaving; /* only there: it has not been read from a credential file since */
    bool is_users;     /* it was given to the sandbox, and not brought along by watched code */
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
/* Stands for one that was evicted, or whose fact was lost. It has no home. */
struct credential *credential_forgotten(fingerprint_t fingerprint);
/* Adds the origin and homes of a second fact about it. */
void credential_merge(struct credential *credential, const struct credential_fact *fact);
/* Adds the homes that the user's rules give to a variable that holds it. */
void credential_declare(struct credential *credential, const struct rules *rules,
                        const char *variable);
/* Empties homes and given, for credential_give_homes() to fill. */
void credential_drop_homes(struct credential *credential);
struct credential *credential_ref(struct credential *credential);
void credential_unref(struct credential **credential);

/* Its entry in the catalogue. A kind that the rules lack gets one with no homes. */
const struct credential_kind *kind_named(const struct rules *rules, const char *kind);
struct alert_credential credential_describe(const struct credential *credential,
                                            const struct rules *rules);

/* Takes a reference, unless the list has that credential or holds MAX_NAMED. */
void credentials_add_once(struct credentials *list, struct credential *credential);
void credentials_free(struct credentials *list);
