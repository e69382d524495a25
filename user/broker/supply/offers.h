/*
 * An offer is a credential that the broker can give a sandbox a decoy of, under one variable. The
 * offers follow from the rules and the catalogue of sources, and hold no real value.
 */
#pragma once

#include "base/json.h"
#include "broker/exchange/session.h"

struct offer {
    char *variable;
    char *source; /* the variable by which the source process knows it */
    /* Its entry in the rules, or NULL if it is one of the broker's own variables. */
    const struct credential_source *entry;
    bool is_session_token;
    char *id_variable; /* or NULL */
    /* Its decoy and its key's id are samples of the right shape. */
    struct brokered *model;
    struct hosts reached; /* where it can be attached */
};

struct offers {
    struct offer *items;
    size_t count;
    size_t capacity;
    struct keyring models;
};

/* The catalogue is as source/catalogue.h describes. An offer that reaches no host is left out. */
void offers_init(struct offers *offers, const struct rules *rules, struct slice catalogue);
void offers_free(struct offers *offers);
/* Logs what is offered, and for a service each grant whose credentials are missing. */
void offers_announce(const struct offers *offers, const struct rules *rules, bool is_service,
                     struct broker_link *link);

/* Appends "NAME=decoy" for each offer that a sandbox with these names of grants can use. */
void offers_make_decoys(const struct offers *offers, const struct rules *rules,
                        const struct strings *grant_names, struct strings *variables);
