/* Refuses outputs that would destroy an input, or each other. */
#pragma once

#include "pipeline/common/config.h"

/* Checks the configured outputs, and one more, against each other and against the inputs. */
int overwrite_check(const struct watch_config *config, const char *trace,
                    struct named_path other_output);
