/* Warns of names on the allowlist that do not resolve, and so are probably mistyped. */
#pragma once

#include "base/host.h"

/* Call it before any secret is read and any sensor is attached: it forks. It takes 2 s at most. */
void name_check_allowlist(const struct hosts *allowed);
