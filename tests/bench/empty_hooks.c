/*
 * Runs a command with BPF programs that do nothing, which is the least that a sensor can cost. They
 * are on sys_enter and sys_exit or, with --functions, on the calls that the workload makes.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void attach(const struct btf *kernel, enum bpf_attach_type type, const char *name)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    int kind = type == BPF_TRACE_RAW_TP ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC;
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = type,
                .attach_btf_id = btf__find_by_name_kind(kernel, name, kind));
    int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "empty", "GPL", return_zero, 2, &options);
    int link = program < 0 ? program : bpf_raw_tracepoint_open(NULL, program);
    /* The command inherits the link, which so lasts as long as it does. */
    if (link < 0 || fcntl(link, F_SETFD, 0) < 0)
        err(1, "cannot attach to %s", name);
}

static void attach_to_functions(const struct btf *kernel)
{
    static const char *const calls[] = {
        "__x64_sys_read", "__x64_sys_pread64", "__x64_sys_write",   "__x64_sys_openat",
        "__x64_sys_mmap", "__x64_sys_socket",  "__x64_sys_connect", NULL};
    for (const char *const *call = calls; *call; call++)
        attach(kernel, BPF_TRACE_FEXIT, *call);
    attach(kernel, BPF_TRACE_FENTRY, "__x64_sys_write");
}

int main(int count, char **args)
{
    if (count < 2)
        errx(2, "usage: empty_hooks [--functions] COMMAND...");
    const struct btf *kernel = btf__load_vmlinux_btf();
    if (!kernel)
        err(1, "cannot read the kernel's BTF");
    if (count > 2 && strcmp(args[1], "--functions") == 0) {
        attach_to_functions(kernel);
        args++;
    } else {
        attach(kernel, BPF_TRACE_RAW_TP, "btf_trace_sys_enter");
        attach(kernel, BPF_TRACE_RAW_TP, "btf_trace_sys_exit");
    }
    execvp(args[1], args + 1);
    err(1, "cannot run %s", args[1]);
}
