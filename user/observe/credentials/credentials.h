/*
 * Puts the secrets that discovery finds into the vault, and reports each as a credential to the
 * sandboxes that hold it. The state is all in the vault, and in each sandbox's secret_set.
 */
#pragma once

#include "observe/common/fingerprints.h"
#include "observe/sandboxes/actor.h"

/* Where some findings come from. */
struct finding_source {
    const struct actor *actor;
    const char *origin;         /* not yet redacted */
    struct fingerprints *found; /* receives the credentials that they turn out to be */
    const char *variables;      /* the NUL-separated environment that they are in, if any */
    size_t variables_len;
};

/* A finding_handler, whose context is a struct finding_source. */
void credential_learn(const struct finding *finding, void *source);
/* The same for a secret that is first seen as it leaves. */
void credential_learn_sent(const struct finding *finding, const struct finding_source *source);
/* Learns a credential whose value is not known, so that its readers can still be marked. */
void credential_learn_stand_in(const struct finding_source *source, const char *kind);

/* These two are as observer_add_credential() and observer_pass_credential(). */
void credential_add(const struct actor *actor, const struct finding *finding,
                    const struct credential_fact *description);
void credential_pass(const struct actor *actor, fingerprint_t fingerprint);

/* Whether the actor's sandbox holds the finding's value, or a secret that it is a part of. */
bool credential_is_known(const struct actor *actor, const struct finding *finding);
/* Whether a secret that the matcher found counts in the actor's sandbox. Gives its fingerprint. */
bool credential_claim(const struct actor *actor, struct secret *secret, fingerprint_t *out);
/* The actor's sandbox now holds a credential that was learned in another. */
void credential_share(const struct actor *actor, fingerprint_t fingerprint);

/*
 * After a sandbox's settings have changed: reports the homes that they give to its files' secrets.
 */
void credentials_renew_homes(const struct actor *actor);
/* Reports what the actor's sandbox has had to give up since the last call. */
void credentials_report_losses(const struct actor *actor);
