/* Secrets that leave in one send: a login with several keys, or a dump. */
#pragma once

#include "engine/exits/departure.h"

/* Changes the standing of the values with no known home, by what left with them. */
void company_judge(struct departure *departure);
