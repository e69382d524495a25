/* Moves the command's process into the sandbox, and takes from it whatever leads back out. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/inode.h"
#include "broker/sandbox/filter.h"
#include "broker/sandbox/protocol.h"
#include "privsep/ipc.h"
#include "system/untrusted.h"

struct inherited_file {
    int fd;
    struct stat status;
    char *path; /* as it was outside, or NULL */
};

typedef ARRAY(struct inherited_file) inherited_list;

static void inherited_free(inherited_list *files)
{
    array_each(file, files)
        free(file->path);
    array_free(files);
}

/* Lists the descriptors that the command would get. */
static int list_inherited(inherited_list *files)
{
    DIR *entries = opendir("/proc/self/fd");
    if (!entries)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct inherited_file file = {.fd = strtol(entry->d_name, NULL, 10)};
        if (*entry->d_name == '.' || fcntl(file.fd, F_GETFD) || fstat(file.fd, &file.status))
            continue;
        file.path = untrusted_resolved_path(file.fd);
        *array_push(files) = file;
    }
    closedir(entries);
    return 0;
}

/* A socket stays in the network namespace that it was made in, and can be connected anew. */
static bool is_network_socket(int fd)
{
    int family;
    return !getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof(family)}) &&
           family != AF_UNIX;
}

static int reopen(int fd, const char *path, int flags)
{
    _cleanup_close_ int other = open(path, flags | O_CLOEXEC);
    return other < 0 || dup2(other, fd) < 0 ? -errno : 0;
}

/*
 * Paths from a folder that was opened outside lead through the mounts of the outside, where nothing
 * is covered. And `COMMAND < .env` must read the decoy.
 */
static int secure_inherited(const struct inherited_file *file)
{
    if (S_ISDIR(file->status.st_mode) || (file->fd > STDERR_FILENO && is_network_socket(file->fd)))
        return reopen(file->fd, "/dev/null", O_RDWR);
    struct stat inside;
    if (!S_ISREG(file->status.st_mode) || !file->path || stat(file->path, &inside) ||
        !S_ISREG(inside.st_mode) || is_same_inode(&inside, &file->status))
        return 0;
    return reopen(file->fd, file->path, fcntl(file->fd, F_GETFL) & (O_ACCMODE | O_APPEND));
}

static int join_namespaces(const fd_list *namespaces)
{
    if (namespaces->count != NAMESPACES)
        return -EBADF;
    array_each(fd, namespaces) {
        if (setns(*fd, 0))
            return -errno;
    }
    return 0;
}

/* A process can have one listener, and some container engines and WSL have taken that already. */
static int install_filter(const struct broker_sandbox *sandbox)
{
    _cleanup_close_ int listener = -1;
    if (!sandbox->has_decoy_files || sandbox_filter_install(&listener))
        return sandbox_filter_install(NULL);
    return ipc_send(sandbox->init.socket, &(struct ipc_message){INIT_RENAMES, .fd = listener});
}

int broker_sandbox_join(const struct broker_sandbox *sandbox, const char *directory)
{
    _cleanup_(inherited_free) inherited_list files = {0};
    int err = list_inherited(&files) ?: join_namespaces(&sandbox->namespaces);
    if (!err && chdir(directory))
        err = -errno;
    array_each(file, &files)
        err = err ?: secure_inherited(file);
    return err ?: install_filter(sandbox);
}
