/* See ebpf.h. */
#include "base/log.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

static const struct optional_hook {
    const char *program;
    const char *effect; /* of doing without it; NULL if nothing goes unseen */
    /* The names that its tracepoint has had. A kernel that has none of them has no io_uring. */
    const char *tracepoints[2];
} optional_hooks[] = {
    {"on_uring_completion", "what io_uring reads is not seen", {"io_uring_complete"}},
    {"on_uring_overflow", "what io_uring reads may not be seen", {"io_uring_cqe_overflow"}},
    {"on_uring_request",
     "the use of io_uring is not noticed",
     {"io_uring_submit_req", "io_uring_submit_sqe"}},
    {"on_getenv", .effect = "calls of getenv() are not seen"},
    {"on_tls_write", .effect = "TLS is not read"},
    {"on_cgroup_made",
     .effect = "a short-lived sandbox may lose its name, and a job's containers are not followed"},
    {"on_cgroup_removed", .effect = "a short-lived sandbox may lose its name"},
    {"note_answer", .effect = "DNS answers are not checked against their packets"},
    {"hold_client_hello",
     .effect = NULL},                  /* TLS that is missed for lack of it is reported as unread */
    {"push_released", .effect = NULL}, /* TCP sends the released bytes by itself, a little later */
};

static struct bpf_program *program_at(const struct ebpf *ebpf, size_t index)
{
    return bpf_object__find_program_by_name(ebpf->hooks->obj, optional_hooks[index].program);
}

static void note_refusal(struct ebpf *ebpf, size_t index)
{
    const struct optional_hook *hook = &optional_hooks[index];
    ebpf->refused_hooks |= 1U << index;
    log_line(hook->effect ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, 0,
             "this kernel refuses the hook %s, so %s", hook->program,
             hook->effect ?: "credtrace does without it");
    if (hook->effect)
        strings_add(&ebpf->sensor.refusals, hook->effect);
}

void optional_hooks_configure(struct ebpf *ebpf)
{
    for (size_t i = 0; i < ARRAY_SIZE(optional_hooks); i++) {
        if (ebpf->refused_hooks & 1U << i)
            bpf_program__set_autoload(program_at(ebpf, i), false);
    }
}

/* A program that this watch does not use counts as loaded. */
static bool loads_alone(struct ebpf *ebpf, const struct bpf_program *chosen)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        if (program != chosen)
            bpf_program__set_autoload(program, false);
    }
    return !ebpf_load_skeleton(ebpf);
}

bool optional_hooks_probe(struct ebpf *ebpf, int (*prepare)(struct ebpf *ebpf, const void *context),
                          const void *context)
{
    /* If this much fails, every hook would seem to be refused. */
    if (prepare(ebpf, context) || !loads_alone(ebpf, ebpf->hooks->progs.on_exit))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(optional_hooks) && !prepare(ebpf, context); i++) {
        if (!loads_alone(ebpf, program_at(ebpf, i)))
            note_refusal(ebpf, i);
    }
    return ebpf->refused_hooks;
}

static struct bpf_link **link_of(const struct ebpf *ebpf, const struct bpf_program *program)
{
    const struct bpf_prog_skeleton *entry = ebpf->hooks->skeleton->progs;
    while (*entry->prog != program)
        entry++;
    return entry->link;
}

/* Returns NULL, with errno set, if it fails. */
static struct bpf_link *attach(const struct optional_hook *hook, const struct bpf_program *program)
{
    if (!hook->tracepoints[0])
        return bpf_program__attach(program);
    struct bpf_link *link = bpf_program__attach_raw_tracepoint(program, hook->tracepoints[0]);
    if (!link && errno == ENOENT && hook->tracepoints[1])
        link = bpf_program__attach_raw_tracepoint(program, hook->tracepoints[1]);
    return link;
}

void optional_hooks_attach(struct ebpf *ebpf)
{
    for (size_t i = 0; i < ARRAY_SIZE(optional_hooks); i++) {
        struct bpf_program *program = program_at(ebpf, i);
        if (!bpf_program__autoload(program) ||
            bpf_program__type(program) != BPF_PROG_TYPE_RAW_TRACEPOINT)
            continue;
        bpf_program__set_autoattach(program, false);
        *link_of(ebpf, program) = attach(&optional_hooks[i], program);
        if (!*link_of(ebpf, program) && (errno != ENOENT || !optional_hooks[i].tracepoints[0]))
            note_refusal(ebpf, i);
    }
}
