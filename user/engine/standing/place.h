/* Whether a value stood where clients log in: in which part of a request, and under what name. */
#pragma once

#include "engine/credentials/credential.h"
#include "engine/destinations/destination.h"

/* At a home of this kind. */
bool place_authenticates(const struct rules *rules, const struct credential_kind *kind,
                         const struct sighting *sighting, const struct destination *to);
/* At a host of which nothing is known. */
bool place_is_for_keys(const struct rules *rules, const struct credential_kind *kind,
                       const struct credential *credential, const struct sighting *sighting,
                       const struct destination *to);
/* The name of its header, parameter or field, however deep that is nested. Or NULL. */
const char *place_field(const struct sighting *sighting);
