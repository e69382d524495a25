#include "sensor/ebpf/uprobe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/mount.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* BPF_TRACE_UPROBE_MULTI and its part of union bpf_attr, which libbpf 1.1 does not know. */
#define ATTACH_UPROBE_LINK ((enum bpf_attach_type)48)

struct link_request {
    uint32_t program, target, attach_type, flags;
    uint64_t path, offsets, counter_offsets, cookies;
    uint32_t count, uprobe_flags;
};

static int make_link(int program, const char *path, uint64_t offset, uint64_t cookie)
{
    struct link_request request = {
        .program = program,
        .attach_type = ATTACH_UPROBE_LINK,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)&offset,
        .cookies = (uintptr_t)&cookie,
        .count = 1,
    };
    int link = syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
    return link < 0 ? -errno : link;
}

/*
 * Whether the kernel has uprobe links. It tries one on "/": only a kernel that has them gets as far
 * as refusing the directory, with EBADF.
 */
static bool has_links(void)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_LINK);
    _cleanup_close_ int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero,
                                                ARRAY_SIZE(return_zero), &options);
    return program >= 0 && make_link(program, "/", 0, 0) == -EBADF;
}

void uprobe_prepare(struct bpf_program *program)
{
    if (has_links())
        bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_LINK);
}

int uprobes_attach(uprobe_list *uprobes, const struct bpf_program *program, int fd, uint64_t offset,
                   uint64_t cookie)
{
    _cleanup_free_ char *path = xformat("/proc/self/fd/%d", fd);
    struct uprobe uprobe = {0};
    if (bpf_program__expected_attach_type(program) == ATTACH_UPROBE_LINK) {
        uprobe.link = make_link(bpf_program__fd(program), path, offset, cookie);
    } else {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = cookie);
        uprobe.perf = bpf_program__attach_uprobe_opts(program, -1, path, offset, &options);
        uprobe.link = uprobe.perf ? 0 : -errno;
    }
    if (uprobe.link < 0)
        return uprobe.link;
    *array_push(uprobes) = uprobe;
    return 0;
}

static void *close_link(void *uprobe)
{
    close(((struct uprobe *)uprobe)->link);
    return NULL;
}

void uprobes_detach(uprobe_list *uprobes)
{
    _cleanup_free_ pthread_t *threads = xrealloc(NULL, uprobes->count, sizeof(*threads));
    size_t started = 0;
    array_each(uprobe, uprobes) {
        if (uprobe->perf)
            bpf_link__destroy(uprobe->perf);
        else if (pthread_create(&threads[started], NULL, close_link, uprobe) == 0)
            started++;
        else
            close_link(uprobe);
    }
    while (started)
        pthread_join(threads[--started], NULL);
    array_free(uprobes);
}

int uprobes_open_shelter(void)
{
    _cleanup_close_ int filesystem = syscall(SYS_fsopen, "bpf", FSOPEN_CLOEXEC);
    if (filesystem < 0 || syscall(SYS_fsconfig, filesystem, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
        return -1;
    return syscall(SYS_fsmount, filesystem, FSMOUNT_CLOEXEC, 0);
}

void uprobes_abandon(uprobe_list *uprobes, int shelter)
{
    for (size_t i = 0; shelter >= 0 && i < uprobes->count; i++) {
        const struct uprobe *uprobe = &uprobes->items[i];
        _cleanup_free_ char *path = xformat("/proc/self/fd/%d/%zu", shelter, i);
        bpf_obj_pin(uprobe->perf ? bpf_link__fd(uprobe->perf) : uprobe->link, path);
    }
    uprobes_detach(uprobes);
    close_fd(&shelter);
}
