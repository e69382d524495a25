/* Small questions about the paths and files that watched processes use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A path made absolute, without its "." and ".." components. To free. */
char *path_from(const char *directory, const char *path);
/* Whether a file last changed before a time, in nanoseconds since the epoch. */
bool file_is_older_than(int fd, uint64_t time);
