/* Tools' configuration files, such as ~/.cargo/config.toml, as they were before watched code ran.
 */
#include <sys/stat.h>

#include "base/clock.h"
#include "observe/stage/files.h"
#include "observe/stage/sandbox.h"
#include "system/reach.h"
#include "system/user_files.h"

#define CONFIG_FILE_MAX ((size_t)1 << 20)

bool file_is_older_than(int fd, uint64_t time)
{
    struct stat status;
    return !fstat(fd, &status) &&
           (uint64_t)status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec <= time;
}

bool sandbox_file_predates(const struct actor *actor, const char *path)
{
    _cleanup_close_ int fd = reach_path((pid_t)actor->id.pid, path);
    return fd >= 0 && file_is_older_than(fd, actor->sandbox->set_up_time);
}

/* Of the variables that move a file, the one for the innermost folder wins. Returns NULL for none.
 */
static char *locate(const struct actor *actor, const struct program_start *start, const char *path)
{
    const char *directory = actor->sandbox->home, *rest = path;
    array_each(moved, &actor->observer->rules->neighbourhood.folders) {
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
    /* Before the watch there is no process, and nothing that could have laid a trap. */
    _cleanup_close_ int fd = actor->id.pid ? reach_path((pid_t)actor->id.pid, path)
                                           : user_files_open((struct user_ids){0}, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
        return -1;
    bool may_read = !uid || status.st_uid == uid || status.st_mode & S_IROTH;
    bool is_untouched = !actor->id.pid || file_is_older_than(fd, actor->sandbox->set_up_time);
    return may_read && is_untouched ? reach_reopen(fd) : -1;
}

void sandbox_read_config_files(const struct actor *actor, const struct program_start *start)
{
    array_each(file, &actor->observer->rules->neighbourhood.config_files) {
        _cleanup_free_ char *path = locate(actor, start, file->path);
        _cleanup_close_ int fd = path ? open_config_file(actor, path, start->uid) : -1;
        _cleanup_(buffer_free) struct buffer text = {0};
        if (fd >= 0 && !buffer_read_fd(&text, fd, CONFIG_FILE_MAX))
            setting_list_add_file(&actor->sandbox->settings, actor->observer, file,
                                  buffer_text(&text), text.len);
    }
}
