#include "broker/sandbox/renames.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/inode.h"
#include "base/text.h"
#include "broker/sandbox/mounts.h"

#define DRAFT_MAX (64 << 20)

/* One of a rename's two operands. */
struct renamed_path {
    int base;         /* the caller's descriptor, or AT_FDCWD */
    uint64_t address; /* of the path, in the caller's memory */
    char path[PATH_MAX];
};

struct rename_call {
    pid_t pid;
    struct renamed_path from, to;
};

static bool read_arguments(struct rename_call *call, const struct seccomp_data *data)
{
    _cleanup_free_ char *name = seccomp_syscall_resolve_num_arch(data->arch, data->nr);
    const __u64 *args = data->args;
    bool has_bases = !text_equal(name, "rename");
    call->from.base = has_bases ? (int)args[0] : AT_FDCWD;
    call->from.address = args[has_bases ? 1 : 0];
    call->to.base = has_bases ? (int)args[2] : AT_FDCWD;
    call->to.address = args[has_bases ? 3 : 1];
    return !text_equal(name, "renameat2") || !(uint32_t)args[4];
}

static bool read_path(pid_t pid, struct renamed_path *operand)
{
    struct iovec here = {operand->path, sizeof(operand->path)};
    struct iovec there = {(void *)(uintptr_t)operand->address, sizeof(operand->path)};
    ssize_t len = process_vm_readv(pid, &here, 1, &there, 1, 0);
    return len > 0 && memchr(operand->path, '\0', len);
}

/* Most renames end here, before any path is looked up. */
static bool has_decoy_named(const struct file_covers *covers, const char *name)
{
    array_each(file, &covers->files) {
        for (size_t i = 0; file->is_decoy && i < file->names.count; i++) {
            if (text_equal(path_basename(file->names.items[i]), name))
                return true;
        }
    }
    return false;
}

/* Opens the operand's folder as the caller sees it, which may be from a sandbox of its own. */
static int open_folder(pid_t pid, const struct renamed_path *operand)
{
    bool is_absolute = *operand->path == '/';
    _cleanup_free_ char *start = is_absolute ? xformat("/proc/%d/root", pid)
                                 : operand->base == AT_FDCWD
                                     ? xformat("/proc/%d/cwd", pid)
                                     : xformat("/proc/%d/fd/%d", pid, operand->base);
    _cleanup_close_ int base = open(start, O_PATH | O_DIRECTORY | O_CLOEXEC);
    _cleanup_free_ char *folder =
        strchr(operand->path, '/') ? path_folder(operand->path) : xstrdup(".");
    struct open_how how = {
        .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
        .resolve = RESOLVE_NO_MAGICLINKS | (is_absolute ? RESOLVE_IN_ROOT : 0),
    };
    return (int)syscall(SYS_openat2, base, folder, &how, sizeof(how));
}

static bool is_same_folder(int one, int other)
{
    struct stat first, second;
    return !fstat(one, &first) && !fstat(other, &second) && is_same_inode(&first, &second);
}

/* The decoy that is mounted at a name, unless the caller has it read-only. */
static const struct file_cover *find_decoy(const struct file_covers *covers, int folder,
                                           const char *name)
{
    _cleanup_close_ int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat seen, stored;
    struct statvfs mount;
    if (fstat(fd, &seen) || fstatvfs(fd, &mount) || mount.f_flag & ST_RDONLY)
        return NULL;
    array_each(file, &covers->files) {
        if (file->is_decoy && !fstatat(covers->store, file->stored, &stored, 0) &&
            is_same_inode(&seen, &stored))
            return file;
    }
    return NULL;
}

/*
 * Init is not bound by an agent's Landlock rules, and must not move files for a tool that is. But
 * whoever could make a new file beside the decoy could also have replaced the real one.
 */
static bool read_draft(const struct rename_listener *listener, int folder, const char *name,
                       struct buffer *text, mode_t *mode)
{
    _cleanup_close_ int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct statx draft;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &draft))
        return false;
    *mode = draft.stx_mode & 0777;
    return S_ISREG(draft.stx_mode) && !(draft.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
           draft.stx_uid == geteuid() && draft.stx_ctime.tv_sec >= listener->since &&
           !faccessat(folder, ".", W_OK, AT_EACCESS) && !buffer_read_fd(text, fd, DRAFT_MAX);
}

static int overwrite(int store, const char *name, const struct buffer *text, mode_t mode)
{
    if (fchmodat(store, name, 0600, 0))
        return -errno;
    _cleanup_close_ int fd = openat(store, name, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    /* Nothing is cut off first, so that a reader never finds the file empty. */
    ssize_t written = fd < 0 ? -1 : write(fd, buffer_text(text), text->len);
    if (written < 0 || ftruncate(fd, written) || fchmod(fd, mode))
        return -errno;
    return (size_t)written < text->len ? -ENOSPC : 0;
}

/* Returns false if the rename is not that of a draft over a decoy. */
static bool save_draft(const struct rename_listener *listener, const struct file_covers *covers,
                       struct rename_call *call, int *result)
{
    if (!read_path(call->pid, &call->to) ||
        !has_decoy_named(covers, path_basename(call->to.path)) ||
        !read_path(call->pid, &call->from))
        return false;
    _cleanup_close_ int from = open_folder(call->pid, &call->from);
    _cleanup_close_ int to = open_folder(call->pid, &call->to);
    const struct file_cover *decoy = find_decoy(covers, to, path_basename(call->to.path));
    const char *draft = path_basename(call->from.path);
    _cleanup_(buffer_free) struct buffer text = {0};
    mode_t mode;
    if (!decoy || !is_same_folder(from, to) || !read_draft(listener, from, draft, &text, &mode))
        return false;
    *result = overwrite(covers->store, decoy->stored, &text, mode);
    if (!*result && unlinkat(from, draft, 0))
        *result = -errno;
    return true;
}

void renames_answer(const struct rename_listener *listener, const struct file_covers *covers)
{
    struct seccomp_notif request = {0};
    if (ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_RECV, &request))
        return;
    struct rename_call call = {.pid = (pid_t)request.pid};
    struct seccomp_notif_resp response = {.id = request.id};
    if (!read_arguments(&call, &request.data) ||
        !save_draft(listener, covers, &call, &response.error))
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_SEND, &response);
}
