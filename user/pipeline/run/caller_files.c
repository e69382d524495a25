#include "pipeline/run/caller_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

/*
 * Gives a file to root and keeps a descriptor of it. It must be a regular file with this owner and
 * no other link, so that watched code cannot have had another file substituted.
 */
static bool hold(struct caller_files *caller_files, const char *path, uid_t owner)
{
    _cleanup_close_ int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
        status.st_uid != owner || fchownat(fd, "", 0, -1, AT_EMPTY_PATH))
        return false;
    *array_push(&caller_files->held) = take_fd(fd);
    return true;
}

static bool is_missing(const char *path)
{
    struct stat status;
    return lstat(path, &status) && errno == ENOENT;
}

/* Whether the caller could have made a file at this path. A new file in /etc must stay root's. */
static bool directory_is_open_to(const char *path, uid_t uid)
{
    _cleanup_free_ char *directory = xformat("%.*s.", (int)(path_basename(path) - path), path);
    struct stat status;
    return stat(directory, &status) == 0 && (status.st_uid == uid || status.st_mode & S_IWOTH);
}

void caller_files_plan(struct caller_files *caller_files, const struct watch_config *config,
                       const struct caller *caller)
{
    if (!caller->other_identity || !caller->uid)
        return;
    caller_files->uid = caller->uid;
    caller_files->gid = caller->gid;
    const struct output_files outputs = config_output_files(config);
    for (size_t i = 0; i < outputs.count; i++) {
        const char *path = outputs.items[i].path;
        bool is_stream = path == config->output.json && text_equal(path, "-");
        if (!is_stream && !hold(caller_files, path, caller->uid) && is_missing(path) &&
            directory_is_open_to(path, caller->uid))
            caller_files->paths[i] = path;
    }
}

void caller_files_hold(struct caller_files *caller_files)
{
    for (size_t i = 0; i < OUTPUT_FILES_MAX; i++) {
        if (caller_files->paths[i])
            hold(caller_files, caller_files->paths[i], 0);
    }
}

void caller_files_give_back(struct caller_files *caller_files)
{
    array_each(fd, &caller_files->held) {
        if (fchownat(*fd, "", caller_files->uid, caller_files->gid, AT_EMPTY_PATH))
            log_line(LOG_LEVEL_WARNING, errno, "an output file stays root's");
        close_fd(fd);
    }
    array_free(&caller_files->held);
}
