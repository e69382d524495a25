/* The list of all that the analyser may ask the supervisor to do. See privsep/service.h. */
#pragma once

#include "pipeline/common/setup.h"

/* The sensor, the enforcer and the relay offer their own when they are made. */
void services_offer_all(struct watch_setup *setup);
