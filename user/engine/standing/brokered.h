/* How the broker changes a value's standing: decoys matter less, and real secrets have no home. */
#pragma once

#include "engine/standing/standing.h"

/* Takes the standing that the value would have without the broker. */
enum standing standing_under_broker(const struct rules *rules, const struct credential *credential,
                                    const struct sighting *sighting, const struct destination *to,
                                    enum standing standing);
