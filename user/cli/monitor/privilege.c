#include "cli/monitor/privilege.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/probe.h"
#include "cli/settings.h"
#include "system/proc.h"

#define BIT(capability) (UINT64_C(1) << (capability))

/* To load and attach the sensor, and to look at other users' processes and files. */
#define TO_WATCH                                                                  \
    (BIT(CAP_BPF) | BIT(CAP_PERFMON) | BIT(CAP_NET_ADMIN) | BIT(CAP_SYS_PTRACE) | \
     BIT(CAP_DAC_READ_SEARCH))
/*
 * To read a file with no more right than its reader had, and for the network helper to be nobody.
 */
#define TO_BE_OTHERS (BIT(CAP_SETUID) | BIT(CAP_SETGID))
/* To destroy sockets in other network namespaces, and to end a sandbox's processes. */
#define TO_ENFORCE (BIT(CAP_SYS_ADMIN) | BIT(CAP_KILL))

/* Clears a set of every capability that is not in kept. */
static void restrict_to(cap_t capabilities, cap_flag_t set, uint64_t kept)
{
    for (cap_value_t value = 0; value < (cap_value_t)cap_max_bits(); value++) {
        if (!(kept & BIT(value)))
            cap_set_flag(capabilities, set, 1, &value, CAP_CLEAR);
    }
}

static bool works_with(uint64_t kept, bool (*test)(void))
{
    cap_t full = cap_get_proc(), reduced = cap_dup(full);
    restrict_to(reduced, CAP_EFFECTIVE, kept);
    bool works = cap_set_proc(reduced) == 0 && test();
    cap_set_proc(full);
    cap_free(reduced);
    cap_free(full);
    return works;
}

/* The path or else, since it may be yet to be made, the directory that it is in. */
static bool can_write(const char *path)
{
    if (!path || text_equal(path, "-") || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0)
        return true;
    if (errno != ENOENT)
        return false;
    _cleanup_free_ char *directory = xformat("%.*s.", (int)(path_basename(path) - path), path);
    return faccessat(AT_FDCWD, directory, W_OK, AT_EACCESS) == 0;
}

static bool can_write_outputs(void)
{
    return can_write(settings.output.json) && can_write(settings.output.log) &&
           can_write(settings.record) && can_write(settings.state_directory) &&
           can_write(settings.runtime_directory) && can_write(settings.learn);
}

uint64_t privilege_needed(void)
{
    uint64_t needed = TO_WATCH | TO_BE_OTHERS | (settings.enforce ? TO_ENFORCE : 0);
    /* TLS libraries are probed as they turn up, and kernels differ in what that takes. */
    if (!works_with(needed, probe_uprobes) && probe_uprobes())
        needed |= BIT(CAP_SYS_ADMIN);
    if (!works_with(needed, can_write_outputs))
        needed |= BIT(CAP_DAC_OVERRIDE);
    return needed;
}

int privilege_drop(uint64_t kept)
{
    /* This takes CAP_SETPCAP. Without it, no_new_privs alone keeps the rest out of reach. */
    for (cap_value_t value = 0; value < (cap_value_t)cap_max_bits(); value++) {
        if (!(kept & BIT(value)))
            cap_drop_bound(value);
    }
    cap_t capabilities = cap_get_proc();
    restrict_to(capabilities, CAP_EFFECTIVE, kept);
    restrict_to(capabilities, CAP_PERMITTED, kept);
    restrict_to(capabilities, CAP_INHERITABLE, 0);
    bool failed = cap_set_proc(capabilities) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int err = failed ? log_errno(errno, "cannot give up privilege") : 0;
    cap_free(capabilities);
    return err;
}

/* A thread that has ended meanwhile holds nothing. */
static bool thread_holds_more(pid_t thread, uint64_t kept)
{
    _cleanup_free_ char *permitted = proc_status(thread, "CapPrm");
    _cleanup_free_ char *locked = proc_status(thread, "NoNewPrivs");
    return (permitted && strtoull(permitted, NULL, 16) & ~kept) || text_equal(locked, "0");
}

int privilege_verify(uint64_t kept)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return log_errno(errno, "cannot verify that privilege was given up");
    int err = 0;
    for (const struct dirent *entry; !err && (entry = readdir(threads));) {
        pid_t thread = strtol(entry->d_name, NULL, 10);
        if (thread > 0 && thread_holds_more(thread, kept))
            err = log_error(EPERM, "thread %d still has privilege that was given up", thread);
    }
    closedir(threads);
    return err;
}
