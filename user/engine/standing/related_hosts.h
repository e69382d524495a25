/*
 * Which hosts belong together, by the Public Suffix List that is built into libpsl. A credential
 * with no certain home is expected to keep to the domain of its first login.
 */
#pragma once

#include "engine/credentials/credential.h"
#include "engine/destinations/destination.h"

/* Remembers the first login of a credential that has no certain home. */
void first_login_note(const struct rules *rules, struct credential *credential,
                      const struct destination *to, bool at_home);
/* Whether the credential has logged in before, at a host that is unrelated to this one. */
bool first_login_is_unrelated(const struct rules *rules, const struct credential *credential,
                              const struct destination *to);
/* Whether the destination is one of the hosts, on any port, or shares a domain with one. */
bool destination_is_related(const struct hosts *hosts, const struct destination *to);
/*
 * Whether the request goes to the token service of the container registry that the credential is
 * for.
 */
bool destination_is_token_service(const struct rules *rules, const struct credential *credential,
                                  const struct destination *to);
