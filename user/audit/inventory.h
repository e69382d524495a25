/*
 * The secrets that the audit has found. Their values are kept so that the report can be redacted.
 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "base/table.h"
#include "secrets/discover.h"
#include "secrets/redact.h"

#define INVENTORY_MAX 1000

struct found_secret {
    const struct credential_kind *kind;
    struct buffer value;
    char *name;             /* "a GitHub token in variable GH_TOKEN", after its first place */
    struct strings origins; /* as facts spell them */
    struct strings homes;   /* the hosts that were named beside it */
    cJSON *claims;          /* of a JWT, or NULL */
    size_t processes;       /* how many other processes show it */
    pid_t last_process;
};

struct inventory {
    const struct rules *rules;
    struct table *secrets; /* by the keyed hash of the value */
    struct value_filter *filter;
    struct matcher *matcher;
    struct redactor *redactor;
    size_t overflow; /* findings that there was no room for */

    struct buffer decoy_list; /* empty unless the audit runs in the broker's sandbox */
    struct table *decoys;     /* those that were found, by the keyed hash of the value */
    bool last_was_decoy;
};

struct inventory inventory_new(const struct rules *rules);
void inventory_free(struct inventory *inventory);

/* Whether the finding is one of the broker's decoys, which it then counts. Ask it of each in turn.
 */
bool inventory_note_decoy(struct inventory *inventory, const struct finding *finding);
/* Returns the secret with this value, which may be new, or NULL if there is no room. */
struct found_secret *inventory_add(struct inventory *inventory, const struct finding *finding,
                                   const char *origin, const char *place);
/* Returns a copy, to free, with every known secret and all that looks like one taken out. */
char *inventory_redact(const struct inventory *inventory, const char *text);
/* Whether the text holds a known secret, or something with the shape of one. */
bool inventory_finds_secret(const struct inventory *inventory, const char *text);
