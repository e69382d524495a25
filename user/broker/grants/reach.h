/* Decides before the command starts which grants name a credential, and where it can be attached.
 */
#pragma once

#include "broker/common/keyring.h"
#include "rules/rules.h"

/* Fills granted_as. A value that was found in several places is named by any of those origins. */
void grants_name_credential(const struct rules *rules, const struct folders *folders,
                            const struct strings *origins, struct brokered *credential);
/* As far as can be told without the source's value, which may show it to be of another kind. */
bool grant_names_source(const struct rules *rules, const struct grant *grant,
                        const struct credential_source *source);
/*
 * Adds to a credential's homes the hosts that grants give it. all holds every credential of the
 * sandbox, this one too, each named already. Appends to reached each allowed host at which it can
 * be attached. If there is none, the credential is withheld.
 */
void grants_find_reach(const struct rules *rules, bool learns, const struct keyring *all,
                       struct brokered *credential, struct strings *reached);
/* Whether a lease with these names of grants can use the credential at one of those hosts. */
bool grants_reach_any(const struct rules *rules, const struct strings *names,
                      const struct hosts *reached, const struct brokered *credential);
/* Drops the other homes. A kind can have a hundred, and each lease gets a copy of them. */
void grants_keep_reached_homes(const struct hosts *reached, struct brokered *credential);
