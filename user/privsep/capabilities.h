/* A thread's capabilities, as sets of CAPABILITY() bits. Nothing here logs. */
#pragma once

#include <linux/capability.h>

#include "base/memory.h"

#define CAPABILITY(value) (UINT64_C(1) << (value))

/* Keeps all others from coming back through exec. Without CAP_SETPCAP it does nothing. */
void capabilities_bound(uint64_t kept);
/* Gives up all others for good, sets no_new_privs, and checks both with the kernel. */
int capabilities_keep(uint64_t kept);
/* The same, and puts these into effect again after a change of user. */
int capabilities_use(uint64_t kept);
/* Runs a test with only these in effect, and then takes the others back. */
bool capabilities_suffice(uint64_t kept, bool (*test)(const void *context), const void *context);
