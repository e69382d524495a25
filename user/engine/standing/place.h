/*
 * Whether a value was where clients log in, going by the part of the request and the name that it
 * had there.
 */
#pragma once

#include "engine/credentials/credential.h"
#include "engine/destinations/destination.h"

/* At a home of this kind: whether the value was where the kind authenticates. */
bool place_authenticates(const struct rules *rules, const struct credential_kind *kind,
                         const struct sighting *sighting, const struct destination *to);
/* At an unknown host: whether the value was sent the way that clients send keys. */
bool place_is_for_keys(const struct rules *rules, const struct credential_kind *kind,
                       const struct credential *credential, const struct sighting *sighting,
                       const struct destination *to);
/* The name of the value's header, parameter or field, however deeply that is nested. Or NULL. */
const char *place_field(const struct sighting *sighting);
