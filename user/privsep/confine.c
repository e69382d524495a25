#include "privsep/confine.h"

#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "privsep/capabilities.h"
#include "privsep/syscalls.h"

/* A user may signal its own processes, so this is not "nobody", as whom untrusted code often runs.
 */
#define UNASSIGNED_ID 65533

static bool is_kept(const fd_list *kept, int fd)
{
    array_each(item, kept) {
        if (*item == fd)
            return true;
    }
    return false;
}

void confine_descriptors(const fd_list *kept)
{
    int last = STDERR_FILENO;
    array_each(fd, kept)
        last = MAX(last, *fd);
    closefrom(last + 1);
    for (int fd = STDERR_FILENO + 1; fd < last; fd++) {
        if (!is_kept(kept, fd))
            close(fd);
    }
}

sigset_t block_signals(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        sigdelset(&blocked, faults[i]);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    return blocked;
}

void raise_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    if (setrlimit(resource, &limit) && !getrlimit(resource, &limit)) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

/* From the file alone: getpwnam() would load the name service's modules into every worker. */
static void find_account(uid_t *uid, gid_t *gid)
{
    FILE *accounts = fopen("/etc/passwd", "re");
    if (!accounts)
        return;
    for (const struct passwd *account; (account = fgetpwent(accounts));) {
        if (text_equal(account->pw_name, "credtrace") && account->pw_uid) {
            *uid = account->pw_uid;
            *gid = account->pw_gid;
        }
    }
    fclose(accounts);
}

/* Where root may not change users, as in some containers, the process keeps uid 0 and nothing else.
 */
static int leave_root(void)
{
    if (getuid() != 0 && geteuid() != 0)
        return 0;
    uid_t uid = UNASSIGNED_ID;
    gid_t gid = UNASSIGNED_ID;
    find_account(&uid, &gid);

    if (setgroups(0, NULL) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
        return errno == EPERM || errno == EINVAL ? 0 : -errno;
    bool can_return = !setuid(0) || !seteuid(0);
    return can_return || getuid() != uid || getgid() != gid ? -EPERM : 0;
}

int confine_process(enum confinement confinement, const char *name)
{
    sigset_t blocked = block_signals();
    /* SIGSYS must reach its handler, even if credtrace was started with it blocked. */
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    /* Root is exempt from these two. They bound the secrets kept out of swap, and the threads. */
    raise_limit(RLIMIT_MEMLOCK);
    raise_limit(RLIMIT_NPROC);
    capabilities_bound(0);
    int err = prctl(PR_SET_NAME, name) || chdir("/") ? -errno : leave_root();
    err = err ?: capabilities_keep(0);
    /*
     * A change of user resets both. The first keeps out tracers as well as core dumps. The second
     * wakes a stopped worker when its parent dies, so that it can notice, and end.
     */
    if (!err && (prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_PDEATHSIG, SIGCONT)))
        err = -errno;
    if (err)
        return log_errno(err, "%s cannot give up its privilege", name);

    err = syscalls_restrict(confinement);
    return err ? log_errno(err, "%s cannot install its seccomp filter", name) : 0;
}
