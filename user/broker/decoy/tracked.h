/* Warns of decoy files that git tracks, whose real values the sandbox can read from the history. */
#pragma once

#include "broker/common/view.h"
#include "broker/decoy/holdings.h"

void warn_of_tracked_files(const struct holdings *holdings, const struct sandbox_view *view);
