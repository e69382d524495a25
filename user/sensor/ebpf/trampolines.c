#include "sensor/ebpf/trampolines.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "sensor/ebpf/skeleton.h"

/*
 * A function that only the kernel's self-tests call. A credtrace claims the machine's trampolines
 * by attaching to it, which other instances can see from any namespace.
 */
#define CLAIMED_FUNCTION "bpf_fentry_test1"

static const struct image_target callable = {.type = BPF_PROG_TYPE_SYSCALL};

struct trampolines {
    int claim;    /* a link */
    int describe; /* the program describe_trampoline */
};

static struct trampoline_query describe(const struct trampolines *trampolines, int link)
{
    struct trampoline_query query = {.link = link};
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &query, .ctx_size_in = sizeof(query));
    bpf_prog_test_run_opts(trampolines->describe, &run);
    return query;
}

uint64_t trampolines_image(const struct trampolines *trampolines, int link)
{
    return describe(trampolines, link).image;
}

static int attach_claim(const struct btf *kernel)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
                .attach_btf_id = btf__find_by_name_kind(kernel, CLAIMED_FUNCTION, BTF_KIND_FUNC));
    _cleanup_close_ int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "credtrace_claim", "GPL",
                                                return_zero, ARRAY_SIZE(return_zero), &options);
    return program < 0 ? program : bpf_raw_tracepoint_open(NULL, program);
}

static void *compete(void *done)
{
    while (!atomic_load((atomic_bool *)done))
        continue;
    return NULL;
}

/* Runs a program that spins, while another thread wants the same processor. In doubt, it is so. */
static bool is_preempted(int program)
{
    cpu_set_t allowed, one;
    CPU_ZERO(&one);
    CPU_SET(MAX(sched_getcpu(), 0), &one);
    if (program < 0 || sched_getscheduler(0) != SCHED_OTHER ||
        sched_getaffinity(0, sizeof(allowed), &allowed) || sched_setaffinity(0, sizeof(one), &one))
        return true;

    atomic_bool done = false;
    pthread_t rival;
    LIBBPF_OPTS(bpf_test_run_opts, run, .retval = true);
    if (!pthread_create(&rival, NULL, compete, &done)) {
        bpf_prog_test_run_opts(program, &run);
        done = true;
        pthread_join(rival, NULL);
    }
    sched_setaffinity(0, sizeof(allowed), &allowed);
    return run.retval;
}

const char *trampolines_claim(struct trampolines **out, const struct hooks *hooks,
                              const struct images *images, const struct btf *kernel)
{
    struct trampolines *trampolines = *out = xalloc(sizeof(*trampolines));
    trampolines->claim = attach_claim(kernel);
    trampolines->describe = images_load(images, hooks->progs.describe_trampoline, callable);
    if (trampolines->claim < 0 || trampolines->describe < 0)
        return "this kernel refuses them";
    if (describe(trampolines, trampolines->claim).programs != 1)
        return "another credtrace is using them";
    _cleanup_close_ int spin = images_load(images, hooks->progs.is_preempted, callable);
    return is_preempted(spin) ? "this kernel can preempt them, and would then skip some" : NULL;
}

void trampolines_release(struct trampolines **trampolines)
{
    if (!*trampolines)
        return;
    close_fd(&(*trampolines)->claim);
    close_fd(&(*trampolines)->describe);
    free(take_ptr(*trampolines));
}

uint64_t count_skipped_runs(int program)
{
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);
    return program < 0 || bpf_obj_get_info_by_fd(program, &info, &size) ? 0 : info.recursion_misses;
}
