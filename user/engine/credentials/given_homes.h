/* The homes that the "homes" section of the rules gives to single credentials. */
#pragma once

#include "engine/credentials/credential.h"

/* Whether the entry names one of the places where the credential was found. */
bool credential_is_named_by(const struct credential *credential, const struct home_rule *rule,
                            const struct folders *folders);
/*
 * Sets the credential's homes: those from where it was found, and those that these rules give it.
 */
void credential_give_homes(struct credential *credential, const struct rules *rules,
                           const struct folders *folders);
