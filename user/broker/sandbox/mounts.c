#include "broker/sandbox/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "system/mount_calls.h"

int mount_copy(int from, const char *path)
{
    int copy = sys_open_tree(from, path,
                             OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);
    return copy < 0 ? -errno : copy;
}

int mount_attach(int copy, int to, const char *path)
{
    unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
    return sys_move_mount(copy, to, path, flags) ? -errno : 0;
}

int mount_bind(int from, const char *source, int to, const char *target)
{
    _cleanup_close_ int copy = mount_copy(from, source);
    return copy < 0 ? copy : mount_attach(copy, to, target);
}

int mount_tmpfs(const char *path, const char *options)
{
    if (mount("tmpfs", path, "tmpfs", MS_NOSUID | MS_NODEV, options))
        return -errno;
    int root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return root < 0 ? -errno : root;
}

static int restrict_at(int from, const char *path, uint64_t flags)
{
    struct mount_attr change = {.attr_set = flags};
    return sys_mount_setattr(from, path, AT_RECURSIVE | AT_EMPTY_PATH, &change) ? -errno : 0;
}

int mount_restrict(const char *path, uint64_t flags)
{
    return restrict_at(AT_FDCWD, path, flags);
}

static int make_empty_tmpfs(void)
{
    _cleanup_close_ int context = sys_fsopen("tmpfs", FSOPEN_CLOEXEC);
    if (context < 0 || sys_fsconfig(context, FSCONFIG_CMD_CREATE))
        return -errno;
    int root = sys_fsmount(context, FSMOUNT_CLOEXEC);
    return root < 0 ? -errno : root;
}

int mount_hide(int from, const char *path)
{
    struct stat status;
    if (fstatat(from, path, &status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return -errno;
    _cleanup_close_ int blank =
        S_ISDIR(status.st_mode) ? make_empty_tmpfs() : mount_copy(AT_FDCWD, "/dev/null");
    if (blank < 0)
        return blank;
    return restrict_at(blank, "", MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV)
               ?: mount_attach(blank, from, path);
}

int mount_attach_new(int copy, const char *path)
{
    struct stat status;
    if (fstat(copy, &status))
        return -errno;
    _cleanup_free_ char *folder = path_folder(path);
    int err = make_folders(S_ISDIR(status.st_mode) ? path : folder, 0755);
    if (!err && !S_ISDIR(status.st_mode) && mknod(path, S_IFREG, 0) && errno != EEXIST)
        err = -errno;
    return err ?: mount_attach(copy, AT_FDCWD, path);
}

int make_folders(const char *path, mode_t mode)
{
    if (!mkdir(path, mode) || errno == EEXIST)
        return 0;
    if (errno != ENOENT)
        return -errno;
    _cleanup_free_ char *parent = path_folder(path);
    return make_folders(parent, mode) ?: mkdir(path, mode) ? -errno : 0;
}

int make_file(int folder, const char *name, const void *data, size_t len, mode_t mode)
{
    _cleanup_close_ int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    ssize_t written = fd < 0 ? -1 : write(fd, data, len);
    return written < 0 ? -errno : (size_t)written < len ? -ENOSPC : 0;
}

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash > path ? xmemdup(path, slash - path) : xstrdup("/");
}
