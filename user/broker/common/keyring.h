/*
 * The credentials that the proxy may attach, each with its decoy. The analyser makes them and sends
 * them over the link. A withheld credential is never among them.
 */
#pragma once

#include "base/host.h"
#include "broker/common/link.h"

struct brokered {
    char *decoy; /* it names the credential, and never changes */
    char *real;  /* it changes when the credential is rotated */
    char *kind;
    char *origin; /* as in a credential_fact */
    char *label;  /* these two may be NULL */
    char *key_id; /* the same inside and outside, since it is not secret */
    /* Where it is attached, if the host is allowed: its homes, and the hosts that grants give it.
     */
    struct strings homes;
    struct strings places;      /* "header:NAME", "query:NAME", "body:NAME". None: USUAL_PLACES */
    bool signs;                 /* it signs requests, and is never sent */
    struct strings granted_as;  /* the kinds and origins, as grants spell them, that fit it */
    struct hosts home_patterns; /* the homes, parsed by keyring_add() */
    /* The proxy's own: a server issued it during the run, and when it was last used. */
    bool is_issued;
    uint64_t last_use;
    uint64_t lease; /* the number of the lease that it belongs to, or 0 */

    /* For one that comes from a source. Its real value is empty until the source has given one. */
    char *real_key_id;           /* key_id is then a decoy too */
    struct strings repositories; /* if it was minted for just these */
    bool is_read_only;
};

struct keyring {
    /* A credential's address holds. But an issued one may be dropped once no exchange uses it. */
    ARRAY(struct brokered *) credentials;
    uint64_t version; /* grows with each change */
};

/* Takes the credential over. If its decoy is known, only the real value is taken. */
struct brokered *keyring_add(struct keyring *keyring, struct brokered *credential);
struct brokered *keyring_find(const struct keyring *keyring, struct slice decoy);
void keyring_free(struct keyring *keyring);

/* Call it after a change to the homes of a credential that is in a keyring. */
void brokered_parse_homes(struct brokered *credential);
bool brokered_is_home(const struct brokered *credential, const char *host, uint16_t port);
void brokered_free(struct brokered **credential);

/*
 * Sends a RECORD_CREDENTIAL or a RECORD_ISSUED. For an issued token, a decoy that the analyser
 * knows means that the credential was rotated, and that its new value must be saved. Such a record
 * may also have a decoy alone, or a real value alone.
 */
void brokered_send(struct broker_link *link, enum link_record type,
                   const struct brokered *credential);
/* Reads such a record. Returns NULL if it is malformed. */
struct brokered *brokered_parse(struct slice record);
