/* Puts the enforcing programs on a cgroup, and takes them off. */
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "enforce/state.h"
#include "system/cgroup.h"

#define ATTACHED_MAX 64 /* the kernel's limit for one cgroup */

/*
 * Detaches older programs of the same name. An enforcing credtrace that dies leaves its programs on
 * the cgroup, where they deny everything.
 */
static void detach_others(int cgroup, const struct bpf_program *ours)
{
    enum bpf_attach_type type = bpf_program__expected_attach_type(ours);
    struct bpf_prog_info own = {0};
    u32 ids[ATTACHED_MAX], count = ATTACHED_MAX, size = sizeof(own);
    if (bpf_obj_get_info_by_fd(bpf_program__fd(ours), &own, &size) ||
        bpf_prog_query(cgroup, type, 0, NULL, ids, &count))
        return;
    for (u32 i = 0; i < count; i++) {
        struct bpf_prog_info info = {0};
        _cleanup_close_ int fd = ids[i] == own.id ? -1 : bpf_prog_get_fd_by_id(ids[i]);
        if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &size) && text_equal(info.name, own.name))
            bpf_prog_detach2(fd, cgroup, type);
    }
}

/*
 * Fails if a running credtrace enforces on this cgroup, so that detach_others() removes only a dead
 * one's programs. The lock is on cgroup.kill because watched code cannot open that file, and so
 * cannot take the lock first.
 */
static int lock_cgroup(struct enforcer *enforcer)
{
    const struct ebpf *ebpf = enforcer->ebpf;
    enforcer->lock = openat(ebpf->cgroup_fd, "cgroup.kill", O_WRONLY | O_CLOEXEC);
    if (enforcer->lock >= 0 && flock(enforcer->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return log_error(EBUSY, "another credtrace is enforcing on %s: stop that one first",
                         ebpf->cgroup);
    return 0;
}

static void warn_of_delegation(const char *cgroup)
{
    _cleanup_free_ char *above = xformat("%s/..", cgroup);
    _cleanup_free_ char *parent = realpath(above, NULL);
    _cleanup_free_ char *confining = parent ? cgroup_confining_ancestor(parent) : NULL;
    if (!text_equal(parent, confining))
        log_warning("%s lies in a subtree that is delegated to a user, whose code can leave it",
                    cgroup);
}

struct enforcer *enforcer_new(struct sensor *sensor)
{
    struct enforcer *enforcer = xalloc(sizeof(*enforcer));
    *enforcer = (struct enforcer){.ebpf = ebpf_of(sensor), .lock = -1};
    verdicts_init(enforcer);
    return enforcer;
}

bool enforcer_is_dry_run(const struct enforcer *enforcer)
{
    return enforcer->ebpf->is_dry_run;
}

/* Links end with the supervisor. A dry run takes no lock, so it can run beside enforcement. */
static int start_dry_run(struct enforcer *enforcer)
{
    const struct ebpf *ebpf = enforcer->ebpf;
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        if (!ebpf_program_enforces(program))
            continue;
        int link = bpf_link_create(bpf_program__fd(program), ebpf->cgroup_fd,
                                   bpf_program__expected_attach_type(program), NULL);
        if (link < 0)
            return log_errno(errno, "cannot attach to cgroup %s", ebpf->cgroup);
        *array_push(&enforcer->links) = link;
    }
    return 0;
}

/*
 * The programs are attached without a BPF link, because a link would end with the supervisor and
 * leave the network open. They stay for as long as the cgroup or any of its sockets does.
 */
int enforcer_start(struct enforcer *enforcer)
{
    const struct ebpf *ebpf = enforcer->ebpf;
    if (enforcer_is_dry_run(enforcer))
        return start_dry_run(enforcer);
    int err = lock_cgroup(enforcer);
    if (err)
        return err;
    warn_of_delegation(ebpf->cgroup);
    enforcer->started = true;
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        if (!ebpf_program_enforces(program))
            continue;
        if (bpf_prog_attach(bpf_program__fd(program), ebpf->cgroup_fd,
                            bpf_program__expected_attach_type(program), BPF_F_ALLOW_MULTI))
            return log_errno(errno, "cannot enforce on cgroup %s", ebpf->cgroup);
        detach_others(ebpf->cgroup_fd, program);
    }
    return 0;
}

/*
 * Ends enforcement. Under `run` the programs stay on the cgroup: closed sockets may finish sending
 * what was released, and any processes that are left get no network. A monitor detaches the
 * programs, unless a cut socket could then send its secret.
 */
static void stop(const struct enforcer *enforcer)
{
    const struct ebpf *ebpf = enforcer->ebpf;
    if (ebpf->scope == SCOPE_CHILDREN) {
        ebpf->shared->unsupervised |= cgroup_is_populated(ebpf->cgroup);
        return;
    }
    if (enforcer->undestroyed) {
        log_warning("the allowlist stays on %s, since a socket there still holds a secret",
                    ebpf->cgroup);
        return;
    }
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        if (ebpf_program_enforces(program))
            bpf_prog_detach2(bpf_program__fd(program), ebpf->cgroup_fd,
                             bpf_program__expected_attach_type(program));
    }
}

void enforcer_free(struct enforcer **enforcer)
{
    struct enforcer *taken = take_ptr(*enforcer);
    if (!taken)
        return;
    if (taken->started)
        stop(taken);
    close_fd(&taken->lock);
    array_each(link, &taken->links)
        close_fd(link);
    array_free(&taken->links);
    array_free(&taken->allowed);
    strings_free(&taken->search_domains);
    free(taken);
}
