/* Whether a path's last components pass the filter of include/name_filter.h. Every open asks. */
#pragma once

#include "lib/scratch.h"

/*
 * Tests a struct file by the name that it has in its filesystem, which a bind mount cannot hide. If
 * one of the last components is a mount point, the name that it is mounted under is tested too.
 */
bool file_name_passes(struct hook_scratch *s, u64 file);

/*
 * Tests a path in user memory, and overwrites s->data. Such a path is a hint and never evidence,
 * since the process can have changed it.
 */
bool user_name_passes(struct hook_scratch *s, u64 address);
