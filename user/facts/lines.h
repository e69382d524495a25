/*
 * Reads the lines of a file that may be compressed with gzip, within the limits on a trace. No
 * function here logs.
 */
#pragma once

#include "base/memory.h"

struct trace_line {
    char *text; /* a NUL stands in place of the newline */
    size_t len;
    bool whole; /* it had a newline */
};

struct lines;

/* Takes the descriptor over. */
struct lines *lines_new(int fd);
/*
 * Returns 1 and a line that holds until the next call, 0 at the end of the file, or -errno.
 * After -EBADMSG, lines_cause() says why.
 */
int lines_next(struct lines *lines, struct trace_line *line);
const char *lines_cause(const struct lines *lines);
/* How much of the file has been read, from 0 to 1. It is 0 if the size is unknown. */
double lines_progress(const struct lines *lines);
void lines_free(struct lines **lines);
