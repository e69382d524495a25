/* The keys of lib/quiet.h, for system calls that have returned. Each is 0 if the call has none. */
#pragma once

#include "lib/quiet.h"

/* offset is where the read began, or AT_FILE_POSITION. */
u64 key_of_read(u32 fd, u64 offset, s64 result);
u64 key_of_open(u64 path, s64 result);
