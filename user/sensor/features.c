#include "sensor/features.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"

bool probe_bpf(void)
{
    return libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) == 1;
}

bool probe_btf(void)
{
    return access("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

bool probe_bpf_features(void)
{
    return libbpf_probe_bpf_map_type(BPF_MAP_TYPE_RINGBUF, NULL) == 1 &&
           libbpf_probe_bpf_map_type(BPF_MAP_TYPE_TASK_STORAGE, NULL) == 1 &&
           libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_loop, NULL) == 1;
}

bool probe_cgroup_programs(void)
{
    return libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_CGROUP_SKB, NULL) == 1;
}

/*
 * Asks for a uprobe in a file that cannot exist. The kernel checks permission before it looks the
 * path up, so ENOENT means that uprobes are permitted.
 */
bool probe_uprobes(void)
{
    _cleanup_(buffer_free) struct buffer type = {0};
    if (buffer_read_file(&type, "/sys/bus/event_source/devices/uprobe/type", 64))
        return false;
    const char *path = "/proc/self/none";
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = strtoul(buffer_text(&type), NULL, 10),
        .uprobe_path = (uintptr_t)path,
    };
    _cleanup_close_ int fd =
        syscall(SYS_perf_event_open, &attributes, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 && errno == ENOENT;
}
