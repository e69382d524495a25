#include "system/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int private_file_create(const char *path, struct slice content)
{
    _cleanup_free_ char *temporary = xformat("%s.XXXXXX", path);
    _cleanup_close_ int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    errno = ENOSPC; /* the cause of a short write */
    bool failed = write(fd, content.data, content.len) != (ssize_t)content.len || fsync(fd) ||
                  (link(temporary, path) && errno != EEXIST);
    int err = failed ? -errno : 0;
    unlink(temporary);
    return err;
}
