/* Carries what each request needed from the proxy to the learner, for --learn. */
#pragma once

#include "broker/grants/fit.h"

/* Sends a RECORD_USE for each credential of the request, unless the same has been sent before. */
void uses_report(const struct request_scope *scope);
