/* The seccomp allowlist of each unprivileged process. */
#pragma once

#include "privsep/confine.h"

/* Installs the filter for good, and checks that it is in force. Logs nothing. */
int syscalls_restrict(enum confinement confinement);
