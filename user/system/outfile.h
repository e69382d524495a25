/* A file, pipe or terminal that records are written to. Nothing here logs. */
#pragma once

#include <sys/types.h>

#include "base/backlog.h"

struct outfile;

/*
 * Creates or opens a file; flags is O_APPEND to keep what it holds, or O_TRUNC. Under sudo a new
 * file belongs to the caller. A FIFO that has no reader yet is waited for by the first write.
 * Root follows no symbolic link that another user made. On a full disk, O_TRUNC fails.
 */
int outfile_open(struct outfile **out, const char *path, int flags, mode_t mode);
/* Opens a file for one outfile_replace() at the end. Its contents are kept until then. */
int outfile_prepare(struct outfile **out, const char *path, mode_t mode);
/* Writes to a copy of fd, which others may be writing to as well. */
int outfile_share(struct outfile **out, int fd);
/* Opens the path anew after rotation. Another thread may be writing meanwhile. */
int outfile_reopen(struct outfile *file);
bool outfile_is_terminal(const struct outfile *file);

/*
 * Writes it all, and waits for a slow reader. After a failure, a regular file that was opened by
 * its path is left as it was.
 */
int outfile_write(struct outfile *file, const char *data, size_t len);
/* Makes data all that the file holds. On a full disk it stays as it was. */
int outfile_replace(struct outfile *file, const char *data, size_t len);
void outfile_free(struct outfile **file);

/* Hands the file over to a backlog. */
struct backlog_sink outfile_sink(struct outfile *file);

enum outfile_permission {
    OUTFILE_REFUSE,
    OUTFILE_OPEN,
    /* A later analyser gets the same open file, whatever has become of its path or its reader. */
    OUTFILE_KEEP_OPEN,
};

/* The supervisor opens the analyser's outputs for it, and asks this filter about each path. */
typedef enum outfile_permission outfile_filter(const char *path, const void *context);
void outfile_offer_service(outfile_filter *filter, const void *context);
