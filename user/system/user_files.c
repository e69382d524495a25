#include "system/user_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "privsep/service.h"
#include "system/untrusted.h"

#define WALKED_MAX 100000
#define NOT_WALKED ".|..|.hg|.svn|.cache|.npm|.cargo|.rustup|node_modules|site-packages|__pycache__"

/* In the supervisor: the files that may be updated, and as whom. */
static struct {
    bool is_fixed;
    struct ipc_message user; /* a request that holds only the ids */
    struct strings paths;
} updatable;

static struct {
    const gid_t *items;
    int count;
} other_groups;

struct own_groups {
    gid_t *items;
    int count;
};

/*
 * Changes the rights with which this thread opens files. It calls setgroups directly, since libc's
 * wrapper would change every thread. Without privilege, nothing changes.
 */
static void act_as(uid_t uid, gid_t gid, const gid_t *groups, int count)
{
    if (geteuid() == 0)
        syscall(SYS_setgroups, count, groups);
    setfsgid(gid);
    setfsuid(uid);
}

static struct own_groups act_as_user(const struct ipc_message *request)
{
    struct own_groups own = {.count = MAX(getgroups(0, NULL), 0)};
    own.items = xrealloc(NULL, own.count + 1, sizeof(gid_t));
    own.count = MAX(getgroups(own.count, own.items), 0);
    uid_t uid = request->numbers[0];
    if (uid == geteuid())
        act_as(uid, request->numbers[1], own.items, own.count);
    else
        act_as(uid, request->numbers[1], other_groups.items, other_groups.count);
    return own;
}

static void act_as_self(struct own_groups *own)
{
    act_as(geteuid(), getegid(), own->items, own->count);
    free(own->items);
    /* Changing the filesystem user has reset the dumpable flag to the system's default. */
    prctl(PR_SET_DUMPABLE, 0);
}

static int serve_find(const struct ipc_message *request, struct ipc_message *reply,
                      _unused_ void *context)
{
    _unused_ _cleanup_(act_as_self) struct own_groups own = act_as_user(request);
    _cleanup_(strings_free) struct strings patterns = {0};
    ipc_get_strings(request, &patterns);
    array_each(pattern, &patterns) {
        _cleanup_(globfree) glob_t found = {0};
        glob(*pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            ipc_add_string(reply, found.gl_pathv[i]);
    }
    return 0;
}

void user_files_find(struct user_ids user, const struct strings *patterns, struct strings *paths)
{
    _cleanup_(ipc_message_free) struct ipc_message request = {.numbers = {user.uid, user.gid}};
    _cleanup_(ipc_message_free) struct ipc_message reply = {0};
    array_each(pattern, patterns)
        ipc_add_string(&request, *pattern);
    service_call(serve_find, NULL, &request, &reply);
    ipc_get_strings(&reply, paths);
}

static int serve_open(const struct ipc_message *request, struct ipc_message *reply,
                      _unused_ void *context)
{
    _unused_ _cleanup_(act_as_self) struct own_groups own = act_as_user(request);
    /* To open a device or a FIFO for reading can have effects, so the type is checked first. */
    _cleanup_close_ int found = open(buffer_text(&request->data), O_PATH | O_CLOEXEC);
    return service_reply_fd(reply, found < 0 ? -errno : untrusted_reopen_here(found));
}

int user_files_open(struct user_ids user, const char *path)
{
    struct ipc_message request = {.numbers = {user.uid, user.gid}, .data = ipc_text(path)};
    return service_call_for_fd(serve_open, NULL, &request);
}

static int serve_resolve(const struct ipc_message *request, struct ipc_message *reply,
                         _unused_ void *context)
{
    _unused_ _cleanup_(act_as_self) struct own_groups own = act_as_user(request);
    return service_reply_text(reply, realpath(buffer_text(&request->data), NULL));
}

char *user_files_resolve(struct user_ids user, const char *path)
{
    struct ipc_message request = {.numbers = {user.uid, user.gid}, .data = ipc_text(path)};
    return service_call_for_text(serve_resolve, NULL, &request);
}

/* A walk in breadth, so that a bound cuts off only what lies deepest. */
struct folder_walk {
    struct strings folders;
    dev_t device;
    size_t entries, limit;
    struct ipc_message *reply;
};

static bool is_folder(DIR *parent, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return !fstatat(dirfd(parent), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
           S_ISDIR(status.st_mode);
}

static void walk_folder(struct folder_walk *walk, const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    struct stat status;
    bool is_near = !fstat(dirfd(folder), &status) && status.st_dev == walk->device;
    for (const struct dirent *entry;
         is_near && walk->entries < walk->limit && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (!is_folder(folder, entry))
            buffer_format(&walk->reply->data, "%s/%s%c", path, name, '\0');
        else if (text_equal(name, ".git")) /* a nested repository's remotes can hold passwords */
            buffer_format(&walk->reply->data, "%s/.git/config%c", path, '\0');
        else if (!slice_is_any(slice_of(name), NOT_WALKED))
            *array_push(&walk->folders) = xformat("%s/%s", path, name);
        else
            continue;
        walk->entries++;
    }
    closedir(folder);
}

static int serve_walk(const struct ipc_message *request, struct ipc_message *reply,
                      _unused_ void *context)
{
    _unused_ _cleanup_(act_as_self) struct own_groups own = act_as_user(request);
    struct stat status;
    if (stat(buffer_text(&request->data), &status))
        return -errno;
    struct folder_walk walk = {
        .device = status.st_dev, .limit = MIN(request->numbers[2], WALKED_MAX), .reply = reply};
    strings_add(&walk.folders, buffer_text(&request->data));
    for (size_t i = 0; i < walk.folders.count && walk.entries < walk.limit; i++)
        walk_folder(&walk, walk.folders.items[i]);
    strings_free(&walk.folders);
    return (int)walk.entries;
}

bool user_files_walk(struct user_ids user, const char *folder, size_t limit, struct strings *paths)
{
    struct ipc_message request = {.numbers = {user.uid, user.gid, limit}, .data = ipc_text(folder)};
    _cleanup_(ipc_message_free) struct ipc_message reply = {0};
    int entries = service_call(serve_walk, NULL, &request, &reply);
    ipc_get_strings(&reply, paths);
    return entries < (int)limit;
}

void user_files_offer_services(void)
{
    service_offer(serve_find, NULL);
    service_offer(serve_open, NULL);
    service_offer(serve_resolve, NULL);
    service_offer(serve_walk, NULL);
}

void user_files_use_groups(const gid_t *groups, size_t count)
{
    other_groups.items = groups;
    other_groups.count = (int)count;
}

static int serve_allow_updates(const struct ipc_message *request,
                               _unused_ struct ipc_message *reply, _unused_ void *context)
{
    if (updatable.is_fixed)
        return -EALREADY;
    updatable.is_fixed = true;
    memcpy(updatable.user.numbers, request->numbers, sizeof(request->numbers));
    ipc_get_strings(request, &updatable.paths);
    return 0;
}

void user_files_allow_updates(struct user_ids user, const struct strings *paths)
{
    _cleanup_(ipc_message_free) struct ipc_message request = {.numbers = {user.uid, user.gid}};
    array_each(path, paths)
        ipc_add_string(&request, *path);
    service_call(serve_allow_updates, NULL, &request, NULL);
}

uint64_t user_files_version(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    uint64_t changed = (uint64_t)status.st_ctim.tv_sec << 30 | status.st_ctim.tv_nsec;
    return changed ^ (uint64_t)status.st_size << 40 ^ status.st_ino;
}

/*
 * A shorter text is padded with empty lines to the old length, and cut only afterwards. The file is
 * then valid at each step, whenever this process is killed. Space is reserved first, so that a full
 * disk cannot leave half of the text.
 */
static int overwrite(int fd, struct slice text, size_t old_size)
{
    _cleanup_(buffer_free) struct buffer padded = {0};
    buffer_add(&padded, text.data, text.len);
    while (padded.len < old_size)
        buffer_add_char(&padded, '\n');
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)padded.len) && errno != EOPNOTSUPP)
        return -errno;
    ssize_t written = pwrite(fd, padded.data, padded.len, 0);
    if (written != (ssize_t)padded.len)
        return written < 0 ? -errno : -ENOSPC;
    return ftruncate(fd, (off_t)text.len) || fdatasync(fd) ? -errno : 0;
}

static int serve_update(const struct ipc_message *request, _unused_ struct ipc_message *reply,
                        _unused_ void *context)
{
    struct slice text = slice_of_buffer(&request->data);
    const char *path = slice_cut(&text, '\0').data;
    if (!strings_contain(&updatable.paths, path))
        return -EPERM;
    _unused_ _cleanup_(act_as_self) struct own_groups own = act_as_user(&updatable.user);
    struct open_how how = {.flags = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS};
    _cleanup_close_ int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return -errno;
    if (!S_ISREG(status.st_mode) || user_files_version(fd) != request->numbers[0])
        return -EAGAIN;
    return overwrite(fd, text, status.st_size);
}

int user_files_update(const char *path, uint64_t version, struct slice text)
{
    _cleanup_(ipc_message_free) struct ipc_message request = {.numbers = {version}};
    ipc_add_string(&request, path);
    buffer_add(&request.data, text.data, text.len);
    return service_call(serve_update, NULL, &request, NULL);
}

void user_files_offer_updates(void)
{
    updatable.is_fixed = false;
    strings_free(&updatable.paths);
    service_offer(serve_allow_updates, NULL);
    service_offer(serve_update, NULL);
}
