/* The supervisor keeps only the capabilities that its options and this kernel call for. */
#pragma once

#include "pipeline/common/config.h"

/* Call it first, since it takes a capability that is not kept. The workers inherit it. */
void privilege_raise_priority(void);

/* Gives up the rest for good, and checks that they are gone. Errors are logged. */
int privilege_reduce_for_monitor(const struct watch_config *config);
int privilege_reduce_for_broker(const struct watch_config *config);
/* The same once the command of `run` has started, since the command itself may need them all. */
int privilege_reduce_for_run(const struct watch_config *config, bool uses_ebpf);
