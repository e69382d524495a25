/* Creates a file that holds a key. */
#pragma once

#include "base/slice.h"

/*
 * Only its owner can read it, and it appears whole or not at all. If the path exists by then, that
 * file stays, so that two processes which race use the same key. Logs nothing.
 */
int private_file_create(const char *path, struct slice content);
