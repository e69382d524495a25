/* Answers what other credtrace commands ask on the control socket: see common/control.h. */
#pragma once

#include "pipeline/analyser/watch.h"

/* A job's "stop" is left unanswered, in the control's stopper. */
void requests_serve_one(struct watch *watch);
