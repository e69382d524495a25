#include "pipeline/run/handover.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

/* Keeps hold of a plain file that has this owner and no other name. */
static bool hold(struct handover *handover, const char *path, uid_t owner)
{
    _cleanup_close_ int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
        status.st_uid != owner || fchownat(fd, "", 0, -1, AT_EMPTY_PATH))
        return false;
    *array_push(&handover->held) = take_fd(fd);
    return true;
}

static bool is_missing(const char *path)
{
    struct stat status;
    return lstat(path, &status) && errno == ENOENT;
}

/* Only where the caller could have made the file: one in /etc must not become theirs. */
static bool directory_is_open_to(const char *path, uid_t uid)
{
    _cleanup_free_ char *directory = xformat("%.*s.", (int)(path_basename(path) - path), path);
    struct stat status;
    return stat(directory, &status) == 0 && (status.st_uid == uid || status.st_mode & S_IWOTH);
}

void handover_plan(struct handover *handover, const struct watch_config *config,
                   const struct caller *caller)
{
    if (!caller->other_identity || !caller->uid)
        return;
    handover->uid = caller->uid;
    handover->gid = caller->gid;
    const char *json = text_equal(config->output.json, "-") ? NULL : config->output.json;
    const char *paths[HANDOVER_FILES] = {config->record, config->output.log, json, config->learn};
    for (size_t i = 0; i < HANDOVER_FILES; i++) {
        if (paths[i] && !hold(handover, paths[i], caller->uid) && is_missing(paths[i]) &&
            directory_is_open_to(paths[i], caller->uid))
            handover->paths[i] = paths[i];
    }
}

void handover_hold(struct handover *handover)
{
    for (size_t i = 0; i < HANDOVER_FILES; i++) {
        if (handover->paths[i])
            hold(handover, handover->paths[i], 0);
    }
}

void handover_finish(struct handover *handover)
{
    array_each(fd, &handover->held) {
        if (fchownat(*fd, "", handover->uid, handover->gid, AT_EMPTY_PATH))
            log_line(LOG_LEVEL_WARNING, errno, "an output file stays root's");
        close_fd(fd);
    }
    array_free(&handover->held);
}
