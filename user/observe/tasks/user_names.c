#include "observe/tasks/user_names.h"

#include <pwd.h>
#include <stdio.h>

#include "base/table.h"
#include "system/user_files.h"

#define USERS_CACHED 256

struct user_names {
    struct table *by_uid; /* "" for a user with no name */
};

struct user_names *user_names_new(void)
{
    struct user_names *names = xalloc(sizeof(*names));
    names->by_uid = table_new(USERS_CACHED, free);
    return names;
}

void user_names_free(struct user_names **names)
{
    struct user_names *taken = take_ptr(*names);
    if (!taken)
        return;
    table_free(&taken->by_uid);
    free(taken);
}

const char *user_names_get(struct user_names *names, uid_t uid)
{
    char *name = table_get(names->by_uid, KEY(uid));
    _cleanup_close_ int fd = name ? -1 : user_files_open((struct user_ids){0}, "/etc/passwd");
    FILE *file = fd < 0 ? NULL : fdopen(take_fd(fd), "r");
    if (file) {
        struct passwd *entry;
        while ((entry = fgetpwent(file)) && entry->pw_uid != uid)
            continue;
        name = table_put(names->by_uid, KEY(uid), xstrdup(entry ? entry->pw_name : ""));
        fclose(file);
    }
    return name && *name ? name : NULL;
}
