#include "sensor/reach.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PROC_PATH_SIZE 64
/* A lookup in the cache also fails when a rename or a mount elsewhere crosses it. */
#define ATTEMPTS 3
#define HEIRS_MAX 32

static struct {
    reach_heir_finder *find;
    void *context;
} heirs;

static int open_how(int root, const char *path, uint64_t resolve)
{
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve,
    };
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    return fd < 0 ? -errno : fd;
}

/* Only a lookup that the kernel's cache answers is sure not to wait for a filesystem's server. */
static int look_up(int root, const char *path)
{
    int fd = -EAGAIN;
    for (int i = 0; i < ATTEMPTS && fd == -EAGAIN; i++)
        fd = open_how(root, path, RESOLVE_CACHED);
    /* The root's own filesystem is the sandbox's maker's choice, not the watched code's. */
    if (fd == -EAGAIN)
        fd = open_how(root, path, RESOLVE_NO_XDEV);
    /* Old kernels and gVisor, where only the preload sensor runs. */
    if (fd == -ENOSYS || fd == -EINVAL || fd == -EPERM) {
        fd = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
        return fd < 0 ? -errno : fd;
    }
    return fd;
}

void reach_follow_heirs(reach_heir_finder *find, void *context)
{
    heirs.find = find;
    heirs.context = context;
}

static int open_own_root(void)
{
    int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root < 0 ? -errno : root;
}

static int open_root(pid_t pid)
{
    for (int i = 0; pid && i < HEIRS_MAX; i++) {
        char path[PROC_PATH_SIZE];
        snprintf(path, sizeof(path), "/proc/%d/root", pid);
        int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (root >= 0)
            return root;
        if (!heirs.find)
            return open_own_root();
        pid = heirs.find(pid, heirs.context);
    }
    return -ESRCH;
}

static bool is_regular(int fd)
{
    struct statx status;
    return !statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) &&
           S_ISREG(status.stx_mode);
}

static int find_regular(int root, const char *path)
{
    _cleanup_close_ int fd = root < 0 ? root : look_up(root, path);
    if (fd < 0)
        return fd;
    return is_regular(fd) ? take_fd(fd) : -EINVAL;
}

int reach_path(pid_t pid, const char *path)
{
    _cleanup_close_ int root = open_root(pid);
    return find_regular(root, path);
}

int reach_entry(pid_t pid, const char *path)
{
    _cleanup_close_ int root = open_root(pid);
    return root < 0 ? root : look_up(root, path);
}

int reach_reopen(int path_fd)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
    /* Without O_NONBLOCK, a lease on the file would keep this waiting. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

char *reach_name(int fd)
{
    char link[PROC_PATH_SIZE], path[PATH_MAX];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    ssize_t len = readlink(link, path, sizeof(path));
    return len > 0 ? xmemdup(path, len) : NULL;
}

static bool has_id(struct sensor *sensor, int fd, const struct channel_id *id)
{
    struct channel_id found;
    return fd >= 0 && !sensor->ops->identify(sensor, fd, &found) &&
           !memcmp(&found, id, sizeof(*id));
}

/* A file that has lost its name, or never had one, is still among the process's own. */
static int find_open_file(struct sensor *sensor, pid_t pid, const struct channel_id *id)
{
    const int descriptors = 64;
    for (int i = -1; i < descriptors; i++) {
        char path[PROC_PATH_SIZE];
        if (i < 0)
            snprintf(path, sizeof(path), "/proc/%d/exe", pid);
        else
            snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, i);
        _cleanup_close_ int fd = open(path, O_PATH | O_CLOEXEC);
        if (fd < 0 && i < 0)
            break;
        if (fd >= 0 && is_regular(fd) && has_id(sensor, fd, id))
            return take_fd(fd);
    }
    return -ENOENT;
}

int reach_file(struct sensor *sensor, pid_t pid, const char *path, const struct channel_id *id)
{
    /* The id shows whether it is the right file, so any root is worth a try. */
    _cleanup_close_ int root = open_root(pid);
    if (root < 0)
        root = open_own_root();
    _cleanup_close_ int fd = find_regular(root, path);
    if (!has_id(sensor, fd, id)) {
        close_fd(&fd);
        fd = find_open_file(sensor, pid, id);
    }
    return fd < 0 ? fd : reach_reopen(fd);
}
