/* What the engine keeps for one sandbox. Nothing that one learns is believed of another. */
#pragma once

#include "engine/store/allowance.h"
#include "engine/store/credential.h"
#include "engine/store/ledger.h"
#include "engine/store/shelf.h"

struct sandbox {
    char *id; /* NULL for the facts that name no sandbox */
    uint64_t serial;
    struct folders folders;
    struct hosts proxies;
    struct shelf credentials;
    struct shelf channels;   /* the marked ones that it wrote to first */
    struct table *names;     /* address to struct strings, the latest name last */
    struct table *addresses; /* name to its latest address: a hint, which grants nothing */
    struct table *synonyms;  /* from an address and one of its names to struct strings */
    struct table *progress;  /* of sequences and counts */
    struct table *incidents; /* by struct incident_key */
    struct allowance alerts[SEVERITIES];
    struct allowance naming; /* of credentials in flow leaks */
    struct ledger ledger;
};

struct sandbox *sandbox_new(const char *id, struct ledger *whole, uint64_t now);
void sandbox_free(void *value);

void sandbox_describe(struct sandbox *sandbox, const struct sandbox_fact *fact);
/* A program starts in this directory. The sandbox's first one gives "./" its meaning. */
void sandbox_note_start(struct sandbox *sandbox, const struct rules *rules, const char *directory);
/* Call it when the rules have changed. */
void sandbox_give_homes(struct sandbox *sandbox, const struct rules *rules);
void sandbox_learn_credential(struct sandbox *sandbox, const struct rules *rules,
                              const struct credential_fact *fact);
void sandbox_learn_name(struct sandbox *sandbox, const struct name_fact *fact);

/* The other forms, under the search list, of a name that an address has. Or NULL. */
const struct strings *sandbox_synonyms(const struct sandbox *sandbox, const struct address *address,
                                       const char *name);
/* The address that a name last had, or NULL. */
const struct address *sandbox_address(const struct sandbox *sandbox, const char *name);
/* A new reference. A fingerprint that the sandbox does not know gets a stand-in. */
struct credential *sandbox_credential(const struct sandbox *sandbox, fingerprint_t fingerprint);
/* Adds the sandbox's credentials to a list, the first learned first, up to MAX_NAMED. */
void sandbox_list_credentials(const struct sandbox *sandbox, struct credentials *list);
