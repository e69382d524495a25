#include "broker/sandbox/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "broker/sandbox/mounts.h"
#include "privsep/ipc.h"

#define ID_MAP_MAX (64 << 10)

static pid_t fork_with(unsigned long flags)
{
    pid_t pid = syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
    return pid < 0 ? -errno : pid;
}

static int write_setting(pid_t pid, const char *name, const char *text)
{
    _cleanup_free_ char *path = xformat("/proc/%d/%s", pid, name);
    _cleanup_close_ int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

/* Maps each id that this process's namespace has to itself. That takes privilege. */
static int map_all(pid_t child, const char *name)
{
    _cleanup_free_ char *path = xformat("/proc/self/%s", name);
    _cleanup_(buffer_free) struct buffer own = {0}, map = {0};
    int err = buffer_read_file(&own, path, ID_MAP_MAX);
    for (char *at = own.data; !err && at && strlen(at) > 1;) {
        unsigned long first = strtoul(at, &at, 10);
        _unused_ unsigned long outside = strtoul(at, &at, 10);
        buffer_format(&map, "%lu %lu %lu\n", first, first, strtoul(at, &at, 10));
    }
    return err ?: write_setting(child, name, buffer_text(&map));
}

static int map_one(pid_t child, const char *name, unsigned id)
{
    _cleanup_free_ char *map = xformat("%u %u 1\n", id, id);
    return write_setting(child, name, map);
}

static int map_ids(pid_t child)
{
    int err = map_all(child, "uid_map") ? map_one(child, "uid_map", geteuid()) : 0;
    if (!err && map_all(child, "gid_map"))
        err = write_setting(child, "setgroups", "deny") ?: map_one(child, "gid_map", getegid());
    return err;
}

/* A mount that is made outside later could show a credential file anew, so none may arrive. */
static int take_over_mounts(void)
{
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
        return -errno;
    /* A device node in a chroot's /dev, say, would be a way to the disk. */
    return mount_restrict("/", MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID);
}

static int tell(int socket, int err)
{
    return ipc_send(socket, &(struct ipc_message){.result = err}) ?: err;
}

static int hear(int socket)
{
    _cleanup_(ipc_message_free) struct ipc_message message = {0};
    return ipc_receive(socket, &message) ?: message.result;
}

pid_t namespaces_fork(int *err)
{
    _cleanup_close_ int parent_end = -1, child_end = -1;
    pid_t child =
        ipc_pair(&parent_end, &child_end)
            ?: fork_with(CLONE_PARENT | CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC);
    close_fd(child ? &child_end : &parent_end);
    if (child < 0)
        *err = child;
    else if (child)
        *err = tell(parent_end, map_ids(child)) ?: hear(parent_end);
    else
        *err = tell(child_end, hear(child_end) ?: take_over_mounts());
    return child;
}

static int open_namespace(pid_t pid, const char *name)
{
    _cleanup_free_ char *path = xformat("/proc/%d/ns/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

/* A namespace can be made only with a process in it, but a descriptor then keeps it. */
int namespaces_make_inner(void)
{
    pid_t holder = fork_with(CLONE_NEWUSER);
    if (holder < 0)
        return holder;
    if (!holder)
        _exit(pause()); /* every signal is blocked, so it waits until it is killed */
    int fd = map_ids(holder) ?: open_namespace(holder, "user");
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
    return fd;
}

int namespaces_open(enum sandbox_namespace which)
{
    static const char *const names[] = {
        [NAMESPACE_OUTER_USER] = "user", [NAMESPACE_MOUNT] = "mnt", [NAMESPACE_NETWORK] = "net",
        [NAMESPACE_IPC] = "ipc",         [NAMESPACE_PID] = "pid",
    };
    return open_namespace(getpid(), names[which]);
}
