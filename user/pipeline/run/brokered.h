/* What --broker adds to the start of a command: it joins the analyser, the proxy and the sandbox.
 */
#pragma once

#include "pipeline/common/setup.h"
#include "pipeline/run/launch.h"

/* Starts the sandbox's init, which works while the analyser starts. Errors are logged. */
int brokered_begin(struct launch *launch, const struct watch_setup *setup);
/*
 * Call it once the analyser has filled the view. Builds the sandbox, gives the proxy its network,
 * and replaces the launch's arguments and variables with the view's. Errors are logged.
 */
int brokered_finish(struct launch *launch, struct watch_setup *setup);
