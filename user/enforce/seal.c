#include "enforce/seal.h"

#include <bpf/bpf.h>
#include <fcntl.h>

#include "base/log.h"

static const struct {
    enum bpf_prog_type program;
    enum bpf_attach_type place;
} places[] = {
    {BPF_PROG_TYPE_CGROUP_SKB, BPF_CGROUP_INET_EGRESS},
    {BPF_PROG_TYPE_CGROUP_SKB, BPF_CGROUP_INET_INGRESS},
    {BPF_PROG_TYPE_CGROUP_SOCK_ADDR, BPF_CGROUP_INET4_CONNECT},
    {BPF_PROG_TYPE_CGROUP_SOCK_ADDR, BPF_CGROUP_INET6_CONNECT},
};

/* The BPF program `return 0`, which refuses every packet and every connect(). */
static const struct bpf_insn refuse[] = {
    {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0},
    {.code = BPF_JMP | BPF_EXIT},
};

int seal_cgroup(const char *directory)
{
    _cleanup_close_ int cgroup = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (cgroup < 0)
        return log_errno(errno, "cannot open cgroup %s", directory);
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        struct bpf_prog_load_opts options = {.sz = sizeof(options),
                                             .expected_attach_type = places[i].place};
        _cleanup_close_ int program = bpf_prog_load(places[i].program, "credtrace_seal", "GPL",
                                                    refuse, ARRAY_SIZE(refuse), &options);
        if (program < 0 || bpf_prog_attach(program, cgroup, places[i].place, BPF_F_ALLOW_MULTI))
            return log_errno(errno, "cannot cut off cgroup %s", directory);
    }
    return 0;
}

bool seal_is_on(const char *directory)
{
    _cleanup_close_ int cgroup = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct bpf_prog_query_opts attached = {.sz = sizeof(attached)};
    return cgroup >= 0 && bpf_prog_query_opts(cgroup, BPF_CGROUP_INET_EGRESS, &attached) == 0 &&
           attached.prog_cnt > 0;
}
