#include "privsep/readable.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

#define READING (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)

static int allow_folder(int ruleset, const char *path)
{
    _cleanup_close_ int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return 0;
    struct landlock_path_beneath_attr rule = {.allowed_access = READING, .parent_fd = folder};
    return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) ? -errno
                                                                                         : 0;
}

int readable_restrict(const char *const *folders)
{
    struct landlock_ruleset_attr handled = {
        .handled_access_fs = READING | LANDLOCK_ACCESS_FS_WRITE_FILE,
    };
    _cleanup_close_ int ruleset =
        syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
    /* A container's seccomp profile answers an unknown call with EPERM. */
    if (ruleset < 0)
        return errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM ? 0 : -errno;

    int err = 0;
    for (; !err && *folders; folders++)
        err = allow_folder(ruleset, *folders);
    if (!err &&
        (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_landlock_restrict_self, ruleset, 0)))
        err = -errno;
    return err;
}
