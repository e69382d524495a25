#include "observe/sandboxes/config_files.h"

#include <sys/stat.h>

#include "observe/common/paths.h"
#include "system/untrusted.h"
#include "system/user_files.h"

#define CONFIG_FILE_MAX ((size_t)1 << 20)

/*
 * Where a file under $HOME really is, or NULL. If several variables move it, the one for the
 * innermost folder wins.
 */
static char *locate(const struct actor *actor, const struct program_start *start, const char *path)
{
    const char *directory = actor->sandbox->setup.home, *rest = path;
    array_each(moved, &actor->shared->rules->neighbourhood.folders) {
        const char *inner = folder_variable_rest(moved, path);
        const char *value =
            inner ? variables_get(start->environment, start->environment_len, moved->variable)
                  : NULL;
        if (value && *value && inner > rest) {
            directory = value;
            rest = inner;
        }
    }
    _cleanup_free_ char *folder = directory ? path_from(start->directory, directory) : NULL;
    return folder ? path_from(folder, rest) : NULL;
}

static int open_config_file(const struct actor *actor, const char *path, uid_t uid)
{
    /* Before the watch there is no process yet, and no watched code can have planted a link. */
    _cleanup_close_ int fd = actor->id.pid ? untrusted_open_path((pid_t)actor->id.pid, path)
                                           : user_files_open((struct user_ids){0}, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
        return -1;
    bool may_read = !uid || status.st_uid == uid || status.st_mode & S_IROTH;
    bool is_untouched = !actor->id.pid || file_is_older_than(fd, actor->sandbox->setup.time);
    return may_read && is_untouched ? untrusted_reopen(fd) : -1;
}

void sandbox_read_config_files(const struct actor *actor, const struct program_start *start)
{
    array_each(file, &actor->shared->rules->neighbourhood.config_files) {
        _cleanup_free_ char *path = locate(actor, start, file->path);
        _cleanup_close_ int fd = path ? open_config_file(actor, path, start->uid) : -1;
        _cleanup_(buffer_free) struct buffer text = {0};
        if (fd >= 0 && !buffer_read_fd(&text, fd, CONFIG_FILE_MAX))
            setting_list_add_file(&actor->sandbox->setup.settings, actor->shared, file,
                                  buffer_text(&text), text.len);
    }
}
