#include "system/untrusted.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "privsep/service.h"

#define PROC_PATH_SIZE 64
/* A cached lookup can fail by chance, during a rename or a mount elsewhere, so it is repeated. */
#define ATTEMPTS 3
#define HEIRS_MAX 32
#define DESCRIPTORS_SEARCHED 64

enum look_up_flag {
    REGULAR_ONLY = 1 << 0,
    ANY_ROOT = 1 << 1,  /* for a caller that can tell whether it got the right file */
    ANY_MOUNT = 1 << 2, /* for a path along which only root can mount */
};

static struct {
    heir_finder *find;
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

/*
 * Looks a path up without waiting. It tries the kernel's cache of names first, since any other
 * lookup may wait for a FUSE or network filesystem's server.
 */
static int look_up(int root, const char *path, uint64_t flags)
{
    int fd = -EAGAIN;
    for (int i = 0; i < ATTEMPTS && fd == -EAGAIN; i++)
        fd = open_how(root, path, RESOLVE_CACHED);
    /* An uncached lookup stays on the root's filesystem, which watched code did not choose. */
    if (fd == -EAGAIN)
        fd = open_how(root, path, flags & ANY_MOUNT ? 0 : RESOLVE_NO_XDEV);
    /* Old kernels and gVisor lack openat2() or its flags. Only the preload sensor runs there. */
    if (fd == -ENOSYS || fd == -EINVAL || fd == -EPERM) {
        fd = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
        return fd < 0 ? -errno : fd;
    }
    return fd;
}

void untrusted_set_heir_finder(heir_finder *find, void *context)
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

static int serve_look_up(const struct ipc_message *request, struct ipc_message *reply,
                         _unused_ void *context)
{
    uint64_t flags = request->numbers[1];
    _cleanup_close_ int root = open_root((pid_t)request->numbers[0]);
    if (root < 0 && flags & ANY_ROOT)
        root = open_own_root();
    _cleanup_close_ int fd = root < 0 ? root : look_up(root, buffer_text(&request->data), flags);
    if (fd >= 0 && flags & REGULAR_ONLY && !is_regular(fd))
        return -EINVAL;
    return service_reply_fd(reply, take_fd(fd));
}

static int call_look_up(pid_t pid, const char *path, unsigned flags)
{
    struct ipc_message request = {.numbers = {pid, flags}, .data = ipc_text(path)};
    return service_call_for_fd(serve_look_up, NULL, &request);
}

int untrusted_open_path(pid_t pid, const char *path)
{
    return call_look_up(pid, path, REGULAR_ONLY);
}

int untrusted_open_entry(pid_t pid, const char *path)
{
    return call_look_up(pid, path, 0);
}

int untrusted_open_host_entry(const char *path)
{
    return call_look_up(1, path, ANY_MOUNT);
}

/*
 * /proc/PID/mem looks like an empty, private, regular file, and can be mounted under any name. A
 * real file of that kind has nothing to read, so nothing is lost by refusing them all.
 */
static bool may_be_memory(int fd)
{
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE | STATX_MODE, &status) ||
           (!status.stx_size && !(status.stx_mode & S_IROTH));
}

int untrusted_reopen_here(int path_fd)
{
    if (!is_regular(path_fd) || may_be_memory(path_fd))
        return -EINVAL;
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
    /* Without O_NONBLOCK, a lease on the file would keep this waiting. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static int serve_reopen(const struct ipc_message *request, struct ipc_message *reply,
                        _unused_ void *context)
{
    return service_reply_fd(reply, request->fd > 0 ? untrusted_reopen_here(request->fd) : -EINVAL);
}

int untrusted_reopen(int path_fd)
{
    return service_call_for_fd(serve_reopen, NULL, &(struct ipc_message){.fd = path_fd});
}

char *untrusted_resolved_path(int fd)
{
    char link[PROC_PATH_SIZE], path[PATH_MAX];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    ssize_t len = readlink(link, path, sizeof(path));
    return len > 0 ? xmemdup(path, len) : NULL;
}

/*
 * Gives a process's next open regular file from a position on, and returns the position after it.
 * Position 0 is the executable, and position N is descriptor N - 1.
 */
static int serve_next_open_file(const struct ipc_message *request, struct ipc_message *reply,
                                _unused_ void *context)
{
    pid_t pid = (pid_t)request->numbers[0];
    for (int at = (int)MIN(request->numbers[1], INT_MAX); at <= DESCRIPTORS_SEARCHED; at++) {
        char path[PROC_PATH_SIZE];
        if (at)
            snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, at - 1);
        else
            snprintf(path, sizeof(path), "/proc/%d/exe", pid);
        _cleanup_close_ int fd = open(path, O_PATH | O_CLOEXEC);
        if (fd < 0 && !at)
            break;
        if (fd >= 0 && is_regular(fd)) {
            reply->fd = take_fd(fd);
            return at + 1;
        }
    }
    return -ENOENT;
}

int untrusted_open_known(pid_t pid, const char *path,
                         bool (*is_wanted)(int fd, const void *context), const void *context)
{
    _cleanup_close_ int fd = call_look_up(pid, path, REGULAR_ONLY | ANY_ROOT);
    if (fd >= 0 && is_wanted(fd, context))
        return untrusted_reopen(fd);

    /* A file that was deleted, or never had a name, may still be open in the process. */
    for (int at = 0; at >= 0;) {
        _cleanup_(ipc_message_free) struct ipc_message reply = {0};
        struct ipc_message request = {.numbers = {pid, at}};
        at = service_call(serve_next_open_file, NULL, &request, &reply);
        if (reply.fd > 0 && is_wanted(reply.fd, context))
            return untrusted_reopen(reply.fd);
    }
    return -ENOENT;
}

void untrusted_offer_services(void)
{
    service_offer(serve_look_up, NULL);
    service_offer(serve_reopen, NULL);
    service_offer(serve_next_open_file, NULL);
}
