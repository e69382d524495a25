/* Refuses outputs that would destroy an input, or each other. */
#pragma once

#include "pipeline/common/config.h"

struct named_path {
    const char *role; /* "the trace", "--json" */
    const char *path; /* or NULL */
};

/* Checks the configured outputs, and one more, against each other and against the inputs. */
int overwrite_check(const struct watch_config *config, const char *trace,
                    struct named_path other_output);
