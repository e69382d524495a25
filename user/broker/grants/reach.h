/* Decides before the command starts which grants name a credential, and where it can be attached.
 */
#pragma once

#include "broker/common/keyring.h"
#include "rules/rules.h"

/* Fills granted_as. A value that was found in several places is named by any of those origins. */
void grants_name_credential(const struct rules *rules, const struct folders *folders,
                            const struct strings *origins, struct brokered *credential);
/*
 * Adds to a credential's homes the hosts that grants give it. all holds every credential of the
 * sandbox, this one too, each named already. Appends to reached each allowed host at which it can
 * be attached. If there is none, the credential is withheld.
 */
void grants_find_reach(const struct rules *rules, bool learns, const struct keyring *all,
                       struct brokered *credential, struct strings *reached);
