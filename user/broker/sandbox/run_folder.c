#include "broker/sandbox/run_folder.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "broker/common/view.h"
#include "broker/sandbox/mounts.h"
#include "broker/sandbox/names.h"

#define RUN "/run"

static bool is_in_run(const char *path)
{
    return text_starts_with(path, RUN "/") && !path_is_within(path, BROKER_FOLDER);
}

static const char *within_run(const char *path)
{
    return path + strlen(RUN "/");
}

static int copy_symlink(int old_run, const char *path)
{
    char target[PATH_MAX] = "";
    if (readlinkat(old_run, within_run(path), target, sizeof(target) - 1) < 0)
        return 0;
    _cleanup_free_ char *folder = path_folder(path);
    return make_folders(folder, 0755) ?: symlink(target, path) && errno != EEXIST ? -errno : 0;
}

static bool is_within_another(const char *path, const struct strings *paths)
{
    array_each(other, paths) {
        if (*other != path && path_is_within(path, *other))
            return true;
    }
    return false;
}

/* What cannot be reached outside is not needed inside. */
static int bring(int old_run, const char *path)
{
    _cleanup_close_ int copy = mount_copy(old_run, within_run(path));
    return copy < 0 ? 0 : mount_attach_new(copy, path);
}

static void list_contents(const struct strings *needed, struct strings *steps, struct strings *ends)
{
    _cleanup_(globfree) glob_t top = {0};
    glob(RUN "/*", GLOB_NOSORT, NULL, &top);
    for (size_t i = 0; i < top.gl_pathc; i++)
        strings_add(steps, top.gl_pathv[i]);
    array_each(path, needed) {
        _cleanup_free_ char *end = names_walk(*path, steps);
        if (is_in_run(end))
            strings_add_once(ends, end);
    }
}

int run_folder_replace(const struct strings *needed, const char *runtime)
{
    _cleanup_(strings_free) struct strings steps = {0}, ends = {0};
    list_contents(needed, &steps, &ends);
    _cleanup_close_ int old_run = open(RUN, O_PATH | O_DIRECTORY | O_CLOEXEC);
    _cleanup_close_ int run = mount_tmpfs(RUN, "mode=0755");
    int err = MIN(run, 0) ?: make_folders(RUN "/lock", 01777);
    if (!err && runtime && is_in_run(runtime))
        err = make_folders(runtime, 0700);
    array_each(step, &steps) {
        if (!err && is_in_run(*step))
            err = copy_symlink(old_run, *step);
    }
    array_each(end, &ends) {
        if (!err && !is_within_another(*end, &ends))
            err = bring(old_run, *end);
    }
    return err ? log_errno(err, "cannot make the sandbox's " RUN) : 0;
}
