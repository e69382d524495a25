#include "broker/sandbox/sockets.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/slice.h"
#include "base/text.h"
#include "broker/sandbox/mounts.h"
#include "broker/sandbox/names.h"

#define LISTING_MAX (64 << 20)
#define SEARCHED_ENTRIES_MAX 4096 /* in one folder */
#define SEARCHED_FOLDERS_MAX 256

/* Appends the absolute paths that sockets are bound to. */
static void list_bound(const struct outside_sockets *sockets, struct strings *paths)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    lseek(sockets->listing, 0, SEEK_SET);
    buffer_read_fd(&text, sockets->listing, LISTING_MAX);
    for (char *rest = text.data; rest;) {
        char *line = strsep(&rest, "\n");
        char *path = line + strcspn(line, "/@");
        if (*path == '/')
            strings_add_once(paths, path);
    }
}

/* It does not make a network filesystem ask its server. */
static bool is_socket(const char *path)
{
    struct statx status;
    return !statx(AT_FDCWD, path, AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, STATX_TYPE, &status) &&
           S_ISSOCK(status.stx_mode);
}

static void add_if_socket(const struct outside_sockets *sockets, const char *path,
                          struct strings *names)
{
    if (is_socket(path))
        names_in_mounts(sockets->mounts, path, names);
}

/* Programs keep their sockets in folders of their own in /tmp, so those are searched as well. */
static void search_folder(struct outside_sockets *sockets, const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    const struct dirent *entry;
    for (size_t i = 0; i < SEARCHED_ENTRIES_MAX && (entry = readdir(entries)); i++) {
        if (entry->d_type == DT_REG || slice_is_any(slice_of(entry->d_name), ".|.."))
            continue;
        _cleanup_free_ char *path = xformat("%s/%s", folder, entry->d_name);
        if (entry->d_type != DT_DIR && entry->d_type != DT_LNK)
            add_if_socket(sockets, path, &sockets->names);
        else if (text_equal(folder, "/tmp") && sockets->folders.count < SEARCHED_FOLDERS_MAX)
            strings_add_once(&sockets->folders, path);
    }
    closedir(entries);
}

/*
 * The kernel's list is not enough. It lacks the sockets of other network namespaces, such as one
 * that is mounted into a container. And it has the name that a socket was bound to, which may have
 * been relative, or may have changed since, as that of a shared SSH connection does.
 */
void sockets_find(struct outside_sockets *sockets, const struct strings *suspects)
{
    _cleanup_(strings_free) struct strings bound = {0};
    list_bound(sockets, &bound);
    array_each(path, &bound) {
        add_if_socket(sockets, *path, &sockets->names);
        _cleanup_free_ char *folder = path_folder(*path);
        strings_add_once(&sockets->folders, folder);
    }
    array_each(mount, sockets->mounts) {
        if (!text_equal(mount->root, "/"))
            add_if_socket(sockets, mount->point, &sockets->names);
    }
    array_each(path, suspects) {
        add_if_socket(sockets, *path, &sockets->names);
        strings_add_once(&sockets->folders, *path);
    }
    for (size_t i = 0; i < sockets->folders.count; i++)
        search_folder(sockets, sockets->folders.items[i]);
}

static bool is_own(const struct outside_sockets *sockets, dev_t device)
{
    array_each(own, &sockets->own_devices) {
        if (*own == device)
            return true;
    }
    return false;
}

static int hide_all(const struct outside_sockets *sockets, const struct strings *names)
{
    array_each(name, names) {
        _cleanup_close_ int file = open(*name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (file < 0 || fstat(file, &status) || !S_ISSOCK(status.st_mode) ||
            is_own(sockets, status.st_dev) || path_is_within_any(*name, &sockets->passed))
            continue;
        int err = mount_hide(file, "");
        if (err && err != -ENOENT)
            return log_errno(err, "cannot hide the socket %s from the sandbox", *name);
    }
    return 0;
}

static void mark_own(struct outside_sockets *sockets, const char *folder)
{
    struct stat status;
    if (!stat(folder, &status))
        *array_push(&sockets->own_devices) = status.st_dev;
}

/* Empty files are locks. */
static bool holds_only_sockets(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return false;
    bool only = true;
    for (const struct dirent *entry; only && (entry = readdir(entries));) {
        struct stat status;
        only = slice_is_any(slice_of(entry->d_name), ".|..") ||
               (!fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
                (S_ISSOCK(status.st_mode) || (S_ISREG(status.st_mode) && !status.st_size)));
    }
    closedir(entries);
    return only;
}

static bool is_needed(const char *folder, const struct strings *needed)
{
    array_each(path, needed) {
        if (path_is_within(*path, folder))
            return true;
    }
    return false;
}

/*
 * A covered socket cannot be bound again. So that tmux and its like can start a server of their own
 * inside, a folder of sockets in /tmp is replaced by an empty one.
 */
static void replace_folder(struct outside_sockets *sockets, const char *folder,
                           const struct strings *needed)
{
    _cleanup_free_ char *parent = path_folder(folder);
    struct stat status;
    if (!text_equal(parent, "/tmp") || is_needed(folder, needed) ||
        path_is_within_any(folder, &sockets->passed) || stat(folder, &status) ||
        is_own(sockets, status.st_dev) || !holds_only_sockets(folder))
        return;
    _cleanup_free_ char *options = xformat("mode=%o,size=1m", status.st_mode & 07777);
    _cleanup_close_ int root = mount_tmpfs(folder, options);
    if (root >= 0)
        mark_own(sockets, folder);
}

int sockets_hide(struct outside_sockets *sockets, const struct strings *needed)
{
    mark_own(sockets, "/run");
    array_each(name, &sockets->names) {
        _cleanup_free_ char *folder = path_folder(*name);
        replace_folder(sockets, folder, needed);
    }
    return hide_all(sockets, &sockets->names);
}

int sockets_hide_new(const struct outside_sockets *sockets)
{
    _cleanup_(strings_free) struct strings bound = {0}, names = {0};
    list_bound(sockets, &bound);
    array_each(path, &bound)
        add_if_socket(sockets, *path, &names);
    return hide_all(sockets, &names);
}
