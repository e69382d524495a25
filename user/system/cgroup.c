#include "system/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/inode.h"
#include "base/text.h"
#include "privsep/service.h"
#include "system/mount_table.h"

#define PROC_FILE_MAX (16 << 20)
#define FILEID_KERNFS 0xfe

static struct {
    char *directory;
    char *root; /* the path of the cgroup at that directory; "" for the tree's root */
} mounted;

static bool is_cgroup2(const char *directory)
{
    struct statfs filesystem;
    return statfs(directory, &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC;
}

/* Of several mounts, keeps the one that shows the most and is not hidden under another. */
static void consider_mount(const struct mount_entry *mount)
{
    const char *root = text_equal(mount->root, "/") ? "" : mount->root;
    if (!text_equal(mount->type, "cgroup2") || !is_cgroup2(mount->point) ||
        (mounted.root && strlen(mounted.root) <= strlen(root)))
        return;
    free(mounted.root);
    free(mounted.directory);
    mounted.root = xstrdup(root);
    mounted.directory = xstrdup(mount->point);
}

const char *cgroup_mount(void)
{
    _cleanup_(mount_table_free) mount_table mounts = {0};
    if (!mounted.directory && !mount_table_read(&mounts)) {
        array_each(mount, &mounts)
            consider_mount(mount);
    }
    return mounted.directory;
}

int cgroup_join_namespace_of(pid_t pid)
{
    _cleanup_free_ char *path = xformat("/proc/%d/ns/cgroup", pid);
    _cleanup_close_ int theirs = open(path, O_RDONLY | O_CLOEXEC);
    struct stat own, wanted;
    if (theirs < 0 || fstat(theirs, &wanted) || stat("/proc/self/ns/cgroup", &own) ||
        is_same_inode(&own, &wanted))
        return 0;
    return setns(theirs, CLONE_NEWCGROUP) ? -errno : 0;
}

/* Replaces a path's prefix `from` by `to`. Returns NULL if the path is not under `from`. */
static char *rebase(const char *path, const char *from, const char *to)
{
    if (!text_starts_with(path, from))
        return NULL;
    const char *rest = path + strlen(from);
    if (!*rest || text_equal(rest, "/"))
        return xstrdup(*to ? to : "/");
    /* "/.." is how a cgroup namespace spells what lies outside it. */
    bool outside = text_equal(rest, "/..") || text_starts_with(rest, "/../");
    return *rest == '/' && !outside ? xformat("%s%s", to, rest) : NULL;
}

char *cgroup_directory(const char *path)
{
    return cgroup_mount() ? rebase(path, mounted.root, mounted.directory) : NULL;
}

char *cgroup_path_of_directory(const char *directory)
{
    _cleanup_free_ char *real = realpath(directory, NULL);
    return real && cgroup_mount() ? rebase(real, mounted.directory, mounted.root) : NULL;
}

char *cgroup_path_of_process(pid_t pid)
{
    _cleanup_free_ char *name = pid ? xformat("/proc/%d/cgroup", pid) : NULL;
    _cleanup_(buffer_free) struct buffer list = {0};
    if (buffer_read_file(&list, name ?: "/proc/self/cgroup", PROC_FILE_MAX))
        return NULL;
    for (char *rest = list.data; rest;) {
        const char *line = strsep(&rest, "\n");
        if (text_starts_with(line, "0::"))
            return xstrdup(line + 3);
    }
    return NULL;
}

char *cgroup_own_directory(void)
{
    _cleanup_free_ char *path = cgroup_path_of_process(0);
    return path ? cgroup_directory(path) : NULL;
}

int cgroup_id(const char *directory, uint64_t *id)
{
    struct stat status;
    if (stat(directory, &status))
        return -errno;
    if (!S_ISDIR(status.st_mode) || !is_cgroup2(directory))
        return -ENOTDIR;
    *id = status.st_ino;
    return 0;
}

/* Visits each directory after those beneath it, until the visitor returns nonzero. */
static int walk(const char *directory, int (*visit)(const FTSENT *entry, void *context),
                void *context)
{
    char *roots[] = {(char *)directory, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!tree)
        return -errno;
    int result = 0;
    for (const FTSENT *entry; !result && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_DP)
            result = visit(entry, context);
    }
    fts_close(tree);
    return result;
}

struct cgroup_search {
    uint64_t id;
    char *path;
};

static int match_id(const FTSENT *entry, void *context)
{
    struct cgroup_search *search = context;
    if (entry->fts_statp->st_ino == search->id)
        search->path = cgroup_path_of_directory(entry->fts_path);
    return search->path != NULL;
}

/* A cgroup's file handle is its id. Opening one takes CAP_DAC_READ_SEARCH. */
static int open_by_id(uint64_t id)
{
    _cleanup_close_ int mount = open(mounted.directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _cleanup_free_ struct file_handle *handle = xalloc(sizeof(*handle) + sizeof(id));
    handle->handle_bytes = sizeof(id);
    handle->handle_type = FILEID_KERNFS;
    memcpy(handle->f_handle, &id, sizeof(id));
    int fd = open_by_handle_at(mount, handle, O_PATH | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static char *find_path_of_id(uint64_t id)
{
    if (!cgroup_mount())
        return NULL;
    _cleanup_close_ int fd = open_by_id(id);
    if (fd == -ESTALE)
        return NULL;
    if (fd >= 0) {
        _cleanup_free_ char *link = xformat("/proc/self/fd/%d", fd);
        return cgroup_path_of_directory(link);
    }
    struct cgroup_search search = {.id = id};
    walk(mounted.directory, match_id, &search);
    return search.path;
}

static int serve_path_of_id(const struct ipc_message *request, struct ipc_message *reply,
                            _unused_ void *context)
{
    return service_reply_text(reply, find_path_of_id(request->numbers[0]));
}

char *cgroup_path_of_id(uint64_t id)
{
    return service_call_for_text(serve_path_of_id, NULL, &(struct ipc_message){.numbers = {id}});
}

static int serve_id_of_process(const struct ipc_message *request, struct ipc_message *reply,
                               _unused_ void *context)
{
    _cleanup_free_ char *path = cgroup_path_of_process((pid_t)request->numbers[0]);
    _cleanup_free_ char *directory = path ? cgroup_directory(path) : NULL;
    return directory ? cgroup_id(directory, &reply->numbers[0]) : -ENOENT;
}

uint64_t cgroup_id_of_process(pid_t pid)
{
    _cleanup_(ipc_message_free) struct ipc_message reply = {0};
    service_call(serve_id_of_process, NULL, &(struct ipc_message){.numbers = {pid}}, &reply);
    return reply.numbers[0];
}

static bool only_root_moves_within(const char *directory, size_t len)
{
    _cleanup_free_ char *processes = xformat("%.*s/cgroup.procs", (int)len, directory);
    struct stat status;
    return !stat(processes, &status) && !status.st_uid && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/*
 * Moving a process needs write access to cgroup.procs in a common ancestor of the old cgroup and
 * the new. So this goes down from the root for as long as only root has that access.
 */
char *cgroup_confining_ancestor(const char *directory)
{
    size_t len =
        text_starts_with(directory, cgroup_mount()) ? strlen(cgroup_mount()) : strlen(directory);
    while (directory[len]) {
        size_t next = len + 1 + strcspn(directory + len + 1, "/");
        if (!only_root_moves_within(directory, next))
            break;
        len = next;
    }
    return xmemdup(directory, len);
}

int cgroup_make(char **directory, const char *name, bool confining)
{
    _cleanup_free_ char *own = cgroup_own_directory();
    if (!own)
        return -ENOENT;
    _cleanup_free_ char *parent = confining ? cgroup_confining_ancestor(own) : take_ptr(own);
    _cleanup_free_ char *made = xformat("%s/%s", parent, name);
    if (mkdir(made, 0755))
        return -errno;
    *directory = take_ptr(made);
    return 0;
}

int cgroup_enter(const char *directory, pid_t pid)
{
    _cleanup_close_ int cgroup = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (cgroup < 0)
        return -errno;
    _cleanup_close_ int procs = openat(cgroup, "cgroup.procs", O_WRONLY | O_CLOEXEC);
    char text[16];
    int len = snprintf(text, sizeof(text), "%d", pid);
    return procs < 0 || write(procs, text, len) < 0 ? -errno : 0;
}

static void read_control(struct buffer *out, const char *directory, const char *name)
{
    _cleanup_free_ char *path = xformat("%s/%s", directory, name);
    buffer_read_file(out, path, PROC_FILE_MAX);
}

bool cgroup_is_populated(const char *directory)
{
    _cleanup_(buffer_free) struct buffer events = {0};
    read_control(&events, directory, "cgroup.events");
    return strstr(buffer_text(&events), "populated 1") != NULL;
}

static int serve_path_is_populated(const struct ipc_message *request,
                                   _unused_ struct ipc_message *reply, _unused_ void *context)
{
    const char *path = buffer_text(&request->data);
    bool climbs = strstr(path, "/../") || text_ends_with(path, "/..");
    _cleanup_free_ char *directory = climbs ? NULL : cgroup_directory(path);
    return directory && cgroup_is_populated(directory);
}

bool cgroup_path_is_populated(const char *path)
{
    struct ipc_message request = {.data = ipc_text(path)};
    return service_call(serve_path_is_populated, NULL, &request, NULL) > 0;
}

void cgroup_offer_services(void)
{
    service_offer(serve_path_of_id, NULL);
    service_offer(serve_id_of_process, NULL);
    service_offer(serve_path_is_populated, NULL);
}

struct listener {
    void (*handler)(pid_t pid, void *context);
    void *context;
};

static int list_processes(const FTSENT *entry, void *context)
{
    const struct listener *listener = context;
    _cleanup_(buffer_free) struct buffer list = {0};
    read_control(&list, entry->fts_path, "cgroup.procs");
    for (char *rest = list.data; rest;) {
        pid_t pid = strtol(strsep(&rest, "\n"), NULL, 10);
        if (pid > 0) /* a process in a PID namespace that is out of sight is listed as 0 */
            listener->handler(pid, listener->context);
    }
    return 0;
}

void cgroup_each_process(const char *directory, void (*handler)(pid_t pid, void *context),
                         void *context)
{
    walk(directory, list_processes, &(struct listener){handler, context});
}

static int remove_one(const FTSENT *entry, _unused_ void *context)
{
    return rmdir(entry->fts_path) && errno != ENOENT ? -errno : 0;
}

int cgroup_remove(const char *directory)
{
    return cgroup_is_populated(directory) ? -EBUSY : walk(directory, remove_one, NULL);
}
