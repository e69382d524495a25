/* The ioctls by which one file comes to share another's blocks. */
#pragma once

#include "lib/work.h"

#define FICLONE 0x40049409
#define FICLONERANGE 0x4020940d

/* copy.bpf.c */
int unpack_clone(struct work *w);
