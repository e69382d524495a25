/* Decides before the command starts where each credential can be attached. */
#pragma once

#include "broker/common/keyring.h"
#include "rules/rules.h"

/*
 * Adds to a credential's homes the hosts that grants give it. all holds every credential of the
 * sandbox, this one too. Appends to reached each allowed host at which it can be attached. If there
 * is none, the credential is withheld.
 */
void grants_find_reach(const struct rules *rules, const struct keyring *all,
                       struct brokered *credential, struct strings *reached);
