#include "broker/sandbox/covers.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/inode.h"
#include "base/log.h"
#include "base/text.h"
#include "broker/common/view.h"
#include "broker/sandbox/mounts.h"
#include "broker/sandbox/names.h"
#include "system/mount_calls.h"
#include "system/proc.h"

/* BROKER_FOLDER is mounted over these two, so that no path leads to them. */
#define STORE BROKER_FOLDER "/store"
#define PINS BROKER_FOLDER "/pins"
#define STORE_OPTIONS "mode=0700,size=256m"

static bool is_new(const struct file_cover *file)
{
    return path_is_within(file->path, BROKER_FOLDER);
}

void covers_add(struct file_covers *covers, const char *path, struct slice text, bool is_decoy)
{
    struct file_cover *file = array_push(&covers->files);
    file->path = xstrdup(path);
    file->is_decoy = is_decoy && !is_new(file);
    buffer_add(&file->text, text.data, text.len);
    snprintf(file->stored, sizeof(file->stored), "%zu", covers->files.count);
}

int covers_find_names(struct file_covers *covers, const mount_table *mounts)
{
    array_each(file, &covers->files) {
        if (!is_new(file))
            strings_add(&file->names, file->path);
        if (!file->is_decoy)
            continue;
        names_in_mounts(mounts, file->path, &file->names);
        if (names_of_links(mounts, file->path, &file->names))
            return log_error(EMLINK,
                             "%s has a hard link that cannot be found, through which the sandbox "
                             "could read it: replace the file with a copy and remove the link, or "
                             "use --pass",
                             file->path);
    }
    return 0;
}

/* Programs check a credential file's mode, and some compare its time with that of a cache. */
static int store_file(const struct file_covers *covers, const struct file_cover *file)
{
    struct stat real = {
        .st_mode = 0600, .st_atim.tv_nsec = UTIME_NOW, .st_mtim.tv_nsec = UTIME_NOW};
    stat(file->path, &real);
    int err = make_file(covers->store, file->stored, buffer_text(&file->text), file->text.len,
                        real.st_mode & 0777);
    const struct timespec times[] = {real.st_atim, real.st_mtim};
    return err ?: utimensat(covers->store, file->stored, times, 0) ? -errno : 0;
}

/* A new cover does not reach a mount namespace that a process has made private. */
static void kill_who_still_sees(const char *name, const struct stat *real)
{
    _cleanup_(strings_free) struct strings pids = {0};
    proc_list(&pids);
    array_each(pid, &pids) {
        _cleanup_free_ char *path = xformat("/proc/%s/root%s", *pid, name);
        struct stat seen;
        if (!stat(path, &seen) && is_same_inode(&seen, real) &&
            !kill(strtol(*pid, NULL, 10), SIGKILL))
            log_warning("process %s of the sandbox is killed: its own mounts show the real %s",
                        *pid, name);
    }
}

/* Returns 1 if a real file was there, or 0 if there was nothing to cover. */
static int cover_name(const struct file_covers *covers, const struct file_cover *file,
                      const char *name)
{
    _cleanup_close_ int real = open(name, O_PATH | O_CLOEXEC);
    if (real < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -errno;
    struct stat status;
    if (fstat(real, &status))
        return -errno;
    if (!S_ISREG(status.st_mode) || status.st_dev == covers->store_device)
        return 0;
    _cleanup_close_ int copy = mount_copy(covers->store, file->stored);
    if (copy < 0)
        return copy;
    struct mount_attr access = {.attr_set = file->is_decoy ? 0 : MOUNT_ATTR_RDONLY};
    if (sys_mount_setattr(copy, "", AT_EMPTY_PATH, &access))
        return -errno;
    /* The file may have been replaced again since it was opened. The guard hears of that too. */
    int err = mount_attach(copy, real, "");
    if (!err && file->is_decoy && covers->are_mounted)
        kill_who_still_sees(name, &status);
    return err && err != -ENOENT ? err : 1;
}

/* Returns whether any name needed its cover, or -errno. */
static int cover_file(struct file_covers *covers, const struct file_cover *file)
{
    bool covered = false;
    array_each(name, &file->names) {
        int result = cover_name(covers, file, *name);
        if (result < 0 && file->is_decoy)
            return log_errno(result, "cannot hide %s from the sandbox", *name);
        if (result > 0)
            free(names_walk(*name, &covers->steps));
        covered |= result > 0;
    }
    return covered;
}

static int by_length_descending(const void *one, const void *other)
{
    return (int)strlen(*(char *const *)other) - (int)strlen(*(char *const *)one);
}

/*
 * Attaches a tree where no path leads to it: in a folder that is then moved out from under the bind
 * mount through which it was reached. /proc/mounts leaves such a tree out. That matters, because
 * Codex mounts something over each alias of /tmp that it finds there, and fails if it cannot.
 */
static int attach_out_of_reach(const struct file_covers *covers, int tree)
{
    int err = make_folders(STORE "/bound/moved", 0700) ?: make_folders(PINS, 0700);
    err = err ?: mount_bind(covers->store, "bound", AT_FDCWD, PINS);
    err = err ?: mount_attach_new(tree, PINS "/moved/tree");
    return err ?: renameat(covers->store, "bound/moved", covers->store, "moved") ? -errno : 0;
}

/*
 * After `mv ~/.aws ~/.old; cp -r ~/.old ~/.aws`, a decoy would stand where the real file was. The
 * kernel refuses to rename or remove an entry that is a mount point anywhere in the namespace. So
 * each folder and symbolic link on the way becomes one, in a hidden copy of the tree. In the tree
 * itself, that would make a rename from one folder to the next fail with EXDEV.
 */
static int pin_steps(const struct file_covers *covers)
{
    _cleanup_(strings_free) struct strings steps = {0};
    array_each(file, &covers->files) {
        for (size_t i = 0; file->is_decoy && i < file->names.count; i++)
            free(names_walk(file->names.items[i], &steps));
    }
    if (!steps.count)
        return 0;
    /* A pin hides what is below it, so the deepest come first. */
    qsort(steps.items, steps.count, sizeof(*steps.items), by_length_descending);

    _cleanup_close_ int tree = mount_copy(AT_FDCWD, "/");
    int err = MIN(tree, 0) ?: attach_out_of_reach(covers, tree);
    for (size_t i = 0; !err && i < steps.count; i++) {
        err = steps.items[i][1] ? mount_hide(tree, steps.items[i] + 1) : 0;
        err = err == -ENOENT ? 0 : err;
    }
    return err ? log_errno(err, "cannot keep the folders of credential files in place") : 0;
}

static int make_store(struct file_covers *covers)
{
    covers->store = make_folders(STORE, 0755) ?: mount_tmpfs(STORE, STORE_OPTIONS);
    struct stat status = {0};
    int err = MIN(covers->store, 0) ?: fstat(covers->store, &status) ? -errno : 0;
    covers->store_device = status.st_dev;
    array_each(file, &covers->files)
        err = err ?: is_new(file) ? 0 : store_file(covers, file);
    return err ? log_errno(err, "cannot store the sandbox's files") : 0;
}

static int make_broker_folder(const struct file_covers *covers)
{
    _cleanup_close_ int root = mount_tmpfs(BROKER_FOLDER, "mode=0755");
    int err = MIN(root, 0);
    array_each(file, &covers->files) {
        if (err || !is_new(file))
            continue;
        _cleanup_free_ char *folder = path_folder(file->path);
        err =
            make_folders(folder, 0755)
                ?: make_file(AT_FDCWD, file->path, buffer_text(&file->text), file->text.len, 0444);
    }
    err = err ?: mount_restrict(BROKER_FOLDER, MOUNT_ATTR_RDONLY);
    return err ? log_errno(err, "cannot make " BROKER_FOLDER " in the sandbox") : 0;
}

int covers_mount(struct file_covers *covers)
{
    int err = make_store(covers);
    array_each(file, &covers->files) {
        int result = err ?: cover_file(covers, file);
        err = MIN(result, 0);
    }
    covers->are_mounted = true;
    return err ?: pin_steps(covers) ?: make_broker_folder(covers);
}

int covers_restore(struct file_covers *covers)
{
    array_each(file, &covers->files) {
        int result = cover_file(covers, file);
        if (result < 0)
            return result;
        if (!result || !file->is_decoy || file->was_bared)
            continue;
        file->was_bared = true;
        log_warning("%s was replaced from outside the sandbox, which could read the new file for a "
                    "moment; it has its decoy again",
                    file->path);
    }
    return 0;
}
