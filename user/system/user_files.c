#include "system/user_files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "privsep/service.h"
#include "system/untrusted.h"

struct own_groups {
    gid_t *items;
    int count;
};

/*
 * Changes the rights with which this thread opens files. It calls setgroups directly, since libc's
 * wrapper would change every thread. Without privilege, nothing changes.
 */
static void act_as(uid_t uid, gid_t gid, const gid_t *groups, int count)
{
    if (geteuid() == 0)
        syscall(SYS_setgroups, count, groups);
    setfsgid(gid);
    setfsuid(uid);
}

static struct own_groups act_as_user(const struct ipc_message *request)
{
    struct own_groups own = {.count = MAX(getgroups(0, NULL), 0)};
    own.items = xrealloc(NULL, own.count + 1, sizeof(gid_t));
    own.count = MAX(getgroups(own.count, own.items), 0);
    uid_t uid = request->numbers[0];
    act_as(uid, request->numbers[1], own.items, uid == geteuid() ? own.count : 0);
    return own;
}

static void act_as_self(struct own_groups *own)
{
    act_as(geteuid(), getegid(), own->items, own->count);
    free(own->items);
    /* Changing the filesystem user has reset the dumpable flag to the system's default. */
    prctl(PR_SET_DUMPABLE, 0);
}

static int serve_find(const struct ipc_message *request, struct ipc_message *reply,
                      _unused_ void *context)
{
    _unused_ _cleanup_(act_as_self) struct own_groups own = act_as_user(request);
    _cleanup_(strings_free) struct strings patterns = {0};
    ipc_get_strings(request, &patterns);
    array_each(pattern, &patterns) {
        _cleanup_(globfree) glob_t found = {0};
        glob(*pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            ipc_add_string(reply, found.gl_pathv[i]);
    }
    return 0;
}

void user_files_find(struct user_ids user, const struct strings *patterns, struct strings *paths)
{
    _cleanup_(ipc_message_free) struct ipc_message request = {.numbers = {user.uid, user.gid}};
    _cleanup_(ipc_message_free) struct ipc_message reply = {0};
    array_each(pattern, patterns)
        ipc_add_string(&request, *pattern);
    service_call(serve_find, NULL, &request, &reply);
    ipc_get_strings(&reply, paths);
}

static int serve_open(const struct ipc_message *request, struct ipc_message *reply,
                      _unused_ void *context)
{
    _unused_ _cleanup_(act_as_self) struct own_groups own = act_as_user(request);
    /* To open a device or a FIFO for reading can have effects, so the type is checked first. */
    _cleanup_close_ int found = open(buffer_text(&request->data), O_PATH | O_CLOEXEC);
    return service_reply_fd(reply, found < 0 ? -errno : untrusted_reopen_here(found));
}

int user_files_open(struct user_ids user, const char *path)
{
    struct ipc_message request = {.numbers = {user.uid, user.gid}, .data = ipc_text(path)};
    return service_call_for_fd(serve_open, NULL, &request);
}

void user_files_offer_services(void)
{
    service_offer(serve_find, NULL);
    service_offer(serve_open, NULL);
}
