#include "observe/common/paths.h"

#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/clock.h"

static void add_components(struct buffer *out, const char *path)
{
    for (size_t len; *path; path += len + (path[len] == '/')) {
        len = strcspn(path, "/");
        if (len == 2 && !memcmp(path, "..", 2)) {
            const char *slash = strrchr(buffer_text(out), '/');
            buffer_truncate(out, slash ? (size_t)(slash - out->data) : 0);
        } else if (len && (len != 1 || *path != '.')) {
            buffer_add_char(out, '/');
            buffer_add(out, path, len);
        }
    }
}

char *path_from(const char *directory, const char *path)
{
    _cleanup_(buffer_free) struct buffer out = {0};
    if (*path != '/' && directory)
        add_components(&out, directory);
    add_components(&out, path);
    return out.len ? buffer_take(&out) : xstrdup("/");
}

bool file_is_older_than(int fd, uint64_t time)
{
    struct stat status;
    return !fstat(fd, &status) &&
           (uint64_t)status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec <= time;
}
