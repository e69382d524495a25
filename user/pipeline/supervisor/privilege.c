#include "pipeline/supervisor/privilege.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "privsep/capabilities.h"
#include "sensor/features.h"

/* To open other users' processes and files for the analyser. */
#define TO_LOOK (CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_DAC_READ_SEARCH))
/* To start a worker as another user and with no capability, and to end it. */
#define TO_SUPERVISE                                                             \
    (CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID) | CAPABILITY(CAP_SETPCAP) | \
     CAPABILITY(CAP_KILL))
#define TO_LOAD_BPF (CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_NET_ADMIN))
/* To destroy sockets in other network namespaces. */
#define TO_ENFORCE CAPABILITY(CAP_SYS_ADMIN)
/* To give output files to the user who called sudo, and to remove the command's cgroup. */
#define TO_CLEAN_UP (CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_FOWNER) | CAPABILITY(CAP_DAC_OVERRIDE))

/* Ahead of the work that is watched, which could otherwise outrun the reader of its events. */
#define PRIORITY (-10)

void privilege_raise_priority(void)
{
    if (getpriority(PRIO_PROCESS, 0) > PRIORITY && setpriority(PRIO_PROCESS, 0, PRIORITY))
        log_debug("cannot raise credtrace's priority");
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

static bool can_write_outputs(const void *context)
{
    const struct watch_config *config = context;
    const struct output_files outputs = config_output_files(config);
    bool can = can_write(config->state_directory) && can_write(config->runtime_directory);
    for (size_t i = 0; can && i < outputs.count; i++)
        can = can_write(outputs.items[i].path);
    return can;
}

static bool can_attach_uprobes(_unused_ const void *context)
{
    return probe_uprobes();
}

static uint64_t needed_for_ebpf(const struct watch_config *config)
{
    uint64_t needed = TO_LOAD_BPF | (config_filters_in_kernel(config) ? TO_ENFORCE : 0);
    /* TLS libraries are probed as they turn up, and kernels differ in what that takes. */
    if (!capabilities_suffice(needed | TO_LOOK, can_attach_uprobes, NULL) && probe_uprobes())
        needed |= CAPABILITY(CAP_SYS_ADMIN);
    return needed;
}

static int keep_only(uint64_t kept)
{
    capabilities_bound(kept);
    int err = capabilities_keep(kept);
    return err ? log_errno(err, "cannot give up privilege") : 0;
}

static int keep_with_outputs(uint64_t needed, const struct watch_config *config)
{
    bool suffice = capabilities_suffice(needed, can_write_outputs, config);
    return keep_only(needed | (suffice ? 0 : CAPABILITY(CAP_DAC_OVERRIDE)));
}

int privilege_reduce_for_monitor(const struct watch_config *config)
{
    return keep_with_outputs(TO_LOOK | TO_SUPERVISE | needed_for_ebpf(config), config);
}

int privilege_reduce_for_broker(const struct watch_config *config)
{
    return keep_with_outputs(TO_SUPERVISE, config);
}

int privilege_reduce_for_run(const struct watch_config *config, bool uses_ebpf)
{
    return keep_only(TO_LOOK | TO_SUPERVISE | TO_CLEAN_UP |
                     (uses_ebpf ? needed_for_ebpf(config) : 0));
}
