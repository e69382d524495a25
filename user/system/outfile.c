#include "system/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/inode.h"
#include "base/text.h"
#include "privsep/service.h"

#define OPEN_FLAGS (O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)
#define ROOM_TO_START (64 << 10)
#define READER_POLL_MS 20
#define FILE_GROUP ((size_t)256 << 10)

struct outfile {
    int fd;     /* -1 until a FIFO has a reader */
    char *path; /* NULL after outfile_share() */
    /*
     * The folder of a prepared file, or -1. It is held open because watched code could redirect the
     * path.
     */
    int directory;
    mode_t mode;
    bool regular, terminal;
};

static void give_to_sudo_caller(int fd)
{
    const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
    if (geteuid() != 0 || !uid || !gid)
        return;
    /* If this fails the file stays root's, which harms nothing. */
    _unused_ int failed = fchown(fd, strtoul(uid, NULL, 10), strtoul(gid, NULL, 10));
}

/* Root follows only root's symbolic links, or watched code could make it write to any file. */
static bool may_follow(const char *path)
{
    struct stat info;
    return geteuid() != 0 || (lstat(path, &info) == 0 && S_ISLNK(info.st_mode) && !info.st_uid);
}

static int open_here(const char *path, mode_t mode)
{
    const int flags = OPEN_FLAGS | O_NONBLOCK | O_CREAT;
    int fd = open(path, flags | O_EXCL, mode);
    if (fd >= 0)
        give_to_sudo_caller(fd);
    else if (errno == EEXIST)
        fd = open(path, flags | (may_follow(path) ? 0 : O_NOFOLLOW), mode);
    return fd < 0 ? errno == ELOOP ? -EACCES : -errno : fd;
}

struct kept_output {
    char *path;
    int fd;
};

struct outfile_policy {
    outfile_filter *filter;
    const void *context;
    ARRAY(struct kept_output) kept;
};

static struct kept_output *find_kept(struct outfile_policy *policy, const char *path)
{
    array_each(output, &policy->kept) {
        if (text_equal(output->path, path))
            return output;
    }
    struct kept_output *added = array_push(&policy->kept);
    *added = (struct kept_output){xstrdup(path), -1};
    return added;
}

/* The request's numbers are the mode, and whether to open the path anew. Its data is the path. */
static int serve_open(const struct ipc_message *request, struct ipc_message *reply, void *context)
{
    struct outfile_policy *policy = context;
    const char *path = buffer_text(&request->data);
    enum outfile_permission permission =
        policy ? policy->filter(path, policy->context) : OUTFILE_OPEN;
    if (permission == OUTFILE_REFUSE)
        return -EACCES;
    struct kept_output *kept = permission == OUTFILE_KEEP_OPEN ? find_kept(policy, path) : NULL;
    if (!kept || kept->fd < 0 || request->numbers[1]) {
        int fd = open_here(path, request->numbers[0] & (S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH));
        struct stat info;
        bool lacks_reader = fd == -ENXIO && !stat(path, &info) && S_ISFIFO(info.st_mode);
        if (!kept || fd < 0)
            return service_reply_fd(reply, lacks_reader ? -EAGAIN : fd);
        close_fd(&kept->fd);
        kept->fd = fd;
    }
    int copy = fcntl(kept->fd, F_DUPFD_CLOEXEC, 0);
    return service_reply_fd(reply, copy < 0 ? -errno : copy);
}

/* Returns -EAGAIN for a FIFO that has no reader. */
static int open_or_create(const char *path, mode_t mode, bool anew)
{
    struct ipc_message request = {.numbers = {mode, anew}, .data = ipc_text(path)};
    return service_call_for_fd(serve_open, NULL, &request);
}

void outfile_offer_service(outfile_filter *filter, const void *context)
{
    static struct outfile_policy policy;
    policy.filter = filter;
    policy.context = context;
    service_offer(serve_open, &policy);
}

/* Sets disk space aside, and fails only if there is none. Not every filesystem can tell. */
static int reserve(int fd, off_t offset, off_t len)
{
    bool failed = len && fallocate(fd, FALLOC_FL_KEEP_SIZE, offset, len);
    return failed && (errno == ENOSPC || errno == EDQUOT) ? -errno : 0;
}

/* Truncates a file, unless the disk is so full that new records could not replace the old. */
static int empty_if_room(int fd)
{
    struct stat info;
    if (fstat(fd, &info) || !S_ISREG(info.st_mode) || !info.st_size)
        return 0;
    return reserve(fd, info.st_size, ROOM_TO_START) ?: ftruncate(fd, 0) ? -errno : 0;
}

static struct outfile *outfile_of(int fd, const char *path, mode_t mode)
{
    struct outfile *file = xalloc(sizeof(*file));
    struct stat info;
    *file = (struct outfile){.fd = fd, .path = xstrdup(path), .directory = -1, .mode = mode};
    file->regular = fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode);
    file->terminal = fd >= 0 && isatty(fd);
    return file;
}

int outfile_open(struct outfile **out, const char *path, int flags, mode_t mode)
{
    /*
     * These two are shared, since opening them by name would truncate a file and fail for a socket.
     */
    if (text_equal(path, "/dev/stdout") || text_equal(path, "/dev/stderr"))
        return outfile_share(out, text_ends_with(path, "out") ? STDOUT_FILENO : STDERR_FILENO);

    _cleanup_close_ int fd = open_or_create(path, mode, false);
    if (fd < 0 && fd != -EAGAIN)
        return fd;
    int err = flags & O_TRUNC ? empty_if_room(fd) : 0;
    if (!err)
        *out = outfile_of(fd < 0 ? -1 : take_fd(fd), path, mode);
    return err;
}

int outfile_prepare(struct outfile **out, const char *path, mode_t mode)
{
    int err = outfile_open(out, path, O_APPEND, mode);
    _cleanup_free_ char *directory = xformat("%.*s.", (int)(path_basename(path) - path), path);
    if (!err && (*out)->path)
        (*out)->directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return err;
}

int outfile_share(struct outfile **out, int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0)
        return -errno;
    *out = outfile_of(copy, NULL, 0);
    return 0;
}

int outfile_reopen(struct outfile *file)
{
    if (!file->path || !file->regular)
        return 0;
    _cleanup_close_ int fd = open_or_create(file->path, file->mode, true);
    if (fd < 0)
        return fd;
    return dup3(fd, file->fd, O_CLOEXEC) < 0 ? -errno : 0;
}

bool outfile_is_terminal(const struct outfile *file)
{
    return file->terminal;
}

/* Removes half a record after a failed write, so that the next record does not run into it. */
static void truncate_partial_write(const struct outfile *file, size_t written)
{
    if (!written || !file->regular || !file->path)
        return;
    off_t end = lseek(file->fd, 0, SEEK_CUR);
    _unused_ bool failed = end < (off_t)written || ftruncate(file->fd, end - written) < 0;
}

static int wait_for_reader(struct outfile *file)
{
    while ((file->fd = open_or_create(file->path, file->mode, true)) == -EAGAIN)
        poll(NULL, 0, READER_POLL_MS);
    return MIN(file->fd, 0);
}

int outfile_write(struct outfile *file, const char *data, size_t len)
{
    int refused = file->fd < 0 ? wait_for_reader(file) : 0;
    if (refused)
        return refused;

    for (size_t written = 0; written < len;) {
        ssize_t step = write(file->fd, data + written, len - written);
        int err = step < 0 ? -errno : 0;
        if (err == -EAGAIN) {
            poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, -1);
        } else if (err && err != -EINTR) {
            truncate_partial_write(file, written);
            return err;
        }
        written += MAX(step, 0);
    }
    return 0;
}

/* Writes a new file beside the old one, with the same owner and mode, and gives it the name. */
static int replace_by_rename(const struct outfile *file, const struct stat *old, const char *data,
                             size_t len)
{
    unsigned random = 0;
    if (getrandom(&random, sizeof(random), 0) < 0)
        return -errno;
    _cleanup_free_ char *temporary = xformat(".credtrace-%08x", random);
    _cleanup_close_ int fd =
        openat(file->directory, temporary, OPEN_FLAGS | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return -errno;
    int err = outfile_write(&(struct outfile){.fd = fd}, data, len);
    if (!err && (fchown(fd, old->st_uid, old->st_gid) || fchmod(fd, old->st_mode & ACCESSPERMS) ||
                 fsync(fd) ||
                 renameat(file->directory, temporary, file->directory, path_basename(file->path))))
        err = -errno;
    if (err)
        unlinkat(file->directory, temporary, 0);
    return err;
}

static int replace_in_place(int fd, const char *data, size_t len)
{
    int err = reserve(fd, 0, len) ?: fcntl(fd, F_SETFL, 0) ? -errno : 0;
    err = err ?: outfile_write(&(struct outfile){.fd = fd}, data, len);
    return err ?: ftruncate(fd, len) ? -errno : 0;
}

int outfile_replace(struct outfile *file, const char *data, size_t len)
{
    if (!file->regular || !file->path)
        return outfile_write(file, data, len);

    /*
     * A rename is atomic, so it is preferred. The file is rewritten in place if a rename would
     * break a link, or is refused, as for a mount point or a file of another user's.
     */
    struct stat old, named;
    bool sole_name =
        !fstat(file->fd, &old) && old.st_nlink == 1 &&
        !fstatat(file->directory, path_basename(file->path), &named, AT_SYMLINK_NOFOLLOW) &&
        is_same_inode(&old, &named);
    int err = sole_name ? replace_by_rename(file, &old, data, len) : -EPERM;
    bool refused =
        err == -EPERM || err == -EACCES || err == -EROFS || err == -EBUSY || err == -EINVAL;
    return refused ? replace_in_place(file->fd, data, len) : err;
}

void outfile_free(struct outfile **file)
{
    struct outfile *taken = take_ptr(*file);
    if (!taken)
        return;
    close_fd(&taken->fd);
    close_fd(&taken->directory);
    free(taken->path);
    free(taken);
}

static int sink_write(void *file, const char *records, size_t len)
{
    return outfile_write(file, records, len);
}

static int sink_close(void *context)
{
    struct outfile *file = context;
    outfile_free(&file);
    return 0;
}

struct backlog_sink outfile_sink(struct outfile *file)
{
    /* Up to PIPE_BUF bytes are never mixed with what another process writes to the same pipe. */
    return (struct backlog_sink){sink_write, sink_close, file,
                                 file->regular ? FILE_GROUP : PIPE_BUF};
}
