#include "broker/sandbox/names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/inode.h"
#include "base/slice.h"
#include "base/text.h"
#include "broker/sandbox/mounts.h"

#define SYMLINKS_MAX 40 /* as in the kernel */
#define SEARCHED_ENTRIES_MAX 1000000

static char *join(const char *folder, struct slice name)
{
    return xformat("%s/%.*s", text_equal(folder, "/") ? "" : folder, (int)name.len, name.data);
}

/* Moves *at along a path. */
static void walk(char **at, struct slice path, struct strings *steps, unsigned *symlinks)
{
    while (path.len) {
        struct slice name = slice_cut(&path, '/');
        if (!name.len || slice_is(name, "."))
            continue;
        _cleanup_free_ char *folder = *at;
        *at = slice_is(name, "..") ? path_folder(folder) : join(folder, name);
        strings_add_once(steps, *at);

        char target[PATH_MAX];
        ssize_t len = readlink(*at, target, sizeof(target));
        if (len <= 0 || ++*symlinks > SYMLINKS_MAX)
            continue;
        free(*at);
        *at = xstrdup(*target == '/' ? "/" : folder);
        walk(at, (struct slice){target, len}, steps, symlinks);
    }
}

char *names_walk(const char *path, struct strings *steps)
{
    char *at = xstrdup("/");
    walk(&at, slice_of(path), steps, &(unsigned){0});
    return at;
}

static const struct mount_entry *find_mount(const mount_table *mounts, const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, AT_NO_AUTOMOUNT, STATX_MNT_ID, &status))
        return NULL;
    array_each(mount, mounts) {
        if (mount->id == status.stx_mnt_id)
            return mount;
    }
    return NULL;
}

/* Replaces the folder at the start of a path by another. Returns NULL if it is not there. */
static char *move_path(const char *path, const char *from, const char *to)
{
    if (!path_is_within(path, from))
        return NULL;
    const char *rest = path + strlen(from);
    rest += *rest == '/';
    return *rest ? join(to, slice_of(rest)) : xstrdup(to);
}

static bool leads_to(const char *path, const struct stat *file)
{
    struct stat status;
    return !lstat(path, &status) && is_same_inode(&status, file);
}

void names_in_mounts(const mount_table *mounts, const char *path, struct strings *names)
{
    _cleanup_free_ char *real = realpath(path, NULL);
    struct stat file;
    if (!real || stat(real, &file))
        return;
    strings_add_once(names, real);

    const struct mount_entry *own = find_mount(mounts, real);
    _cleanup_free_ char *in_filesystem = own ? move_path(real, own->point, own->root) : NULL;
    if (!in_filesystem)
        return;
    array_each(mount, mounts) {
        if (mount == own || mount->device != own->device)
            continue;
        _cleanup_free_ char *other = move_path(in_filesystem, mount->root, mount->point);
        if (other && leads_to(other, &file))
            strings_add_once(names, other);
    }
}

struct link_search {
    const mount_table *mounts;
    struct stat file;
    struct strings *names;
    nlink_t missing;
    size_t entries_left;
};

static void check_entry(struct link_search *search, const char *path)
{
    if (strings_contain(search->names, path) || !leads_to(path, &search->file))
        return;
    names_in_mounts(search->mounts, path, search->names);
    search->missing--;
}

static bool is_searching(const struct link_search *search)
{
    return search->missing && search->entries_left;
}

/* Checks one folder's files, and queues its folders. */
static void search_folder(struct link_search *search, const char *folder, struct strings *queue)
{
    struct stat status;
    bool is_in_filesystem = !lstat(folder, &status) && status.st_dev == search->file.st_dev;
    DIR *entries = is_in_filesystem ? opendir(folder) : NULL;
    if (!entries)
        return;
    for (const struct dirent *entry; is_searching(search) && (entry = readdir(entries));) {
        search->entries_left--;
        if (entry->d_ino == search->file.st_ino) {
            _cleanup_free_ char *path = join(folder, slice_of(entry->d_name));
            check_entry(search, path);
        } else if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
                   !slice_is_any(slice_of(entry->d_name), ".|..")) {
            *array_push(queue) = join(folder, slice_of(entry->d_name));
        }
    }
    closedir(entries);
}

static void search_tree(struct link_search *search, const char *top, const char *searched)
{
    _cleanup_(strings_free) struct strings queue = {0};
    strings_add(&queue, top);
    for (size_t i = 0; i < queue.count && is_searching(search); i++) {
        if (!text_equal(queue.items[i], searched))
            search_folder(search, queue.items[i], &queue);
    }
}

/* Links are usually close to each other, so the search widens from the file's own folder. */
int names_of_links(const mount_table *mounts, const char *path, struct strings *names)
{
    struct link_search search = {mounts, .names = names, .entries_left = SEARCHED_ENTRIES_MAX};
    _cleanup_free_ char *searched = realpath(path, NULL);
    if (!searched || stat(searched, &search.file) || search.file.st_nlink < 2)
        return 0;
    search.missing = search.file.st_nlink - 1;

    const struct mount_entry *own = find_mount(mounts, searched);
    while (is_searching(&search) && !text_equal(searched, "/")) {
        char *wider = path_folder(searched);
        search_tree(&search, wider, searched);
        free(searched);
        searched = wider;
    }
    array_each(mount, mounts) {
        if (own && mount != own && mount->device == own->device && is_searching(&search)) {
            check_entry(&search, mount->point);
            search_tree(&search, mount->point, own->point);
        }
    }
    return search.missing && !search.entries_left ? -E2BIG : 0;
}
