#include "system/process_sockets.h"

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

static bool is_socket(DIR *descriptors, const char *name)
{
    char target[sizeof("socket:")] = "";
    return readlinkat(dirfd(descriptors), name, target, sizeof(target) - 1) > 0 &&
           text_equal(target, "socket:");
}

void process_each_socket(pid_t pid, void (*handler)(int fd, void *context), void *context)
{
    _cleanup_free_ char *path = xformat("/proc/%d/fd", pid);
    _cleanup_close_ int process = (int)syscall(SYS_pidfd_open, pid, 0);
    DIR *descriptors = process < 0 ? NULL : opendir(path);
    if (!descriptors)
        return;
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        if (!is_socket(descriptors, entry->d_name))
            continue;
        long theirs = strtol(entry->d_name, NULL, 10);
        _cleanup_close_ int fd = (int)syscall(SYS_pidfd_getfd, process, theirs, 0);
        if (fd >= 0)
            handler(fd, context);
    }
    closedir(descriptors);
}
