/* Puts the enforcing programs on a cgroup, and takes them off. */
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "sensor/cgroup.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

#define PREFIX "enforce_"
#define ATTACHED_MAX 64 /* the kernel's limit for one cgroup */

static bool is_enforcing(const struct bpf_program *program)
{
    return text_starts_with(bpf_program__name(program), PREFIX);
}

void enforce_configure(struct ebpf *ebpf, bool enforce)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        if (is_enforcing(program))
            bpf_program__set_autoload(program, enforce);
    }
    bpf_program__set_autoload(ebpf->hooks->progs.push_released, enforce);
    struct bpf_map *maps[] = {ebpf->hooks->maps.allowed_names, ebpf->hooks->maps.opened,
                              ebpf->hooks->maps.resolvers, ebpf->hooks->maps.holds,
                              ebpf->hooks->maps.denials};
    for (size_t i = 0; !enforce && i < ARRAY_SIZE(maps); i++)
        bpf_map__set_max_entries(maps[i], 1);
}

/* A credtrace that died left its programs behind, and they deny everything. */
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
 * Tells a living credtrace from a dead one. Watched code cannot open this file, to lock it first.
 */
static int lock_cgroup(struct ebpf *ebpf)
{
    ebpf->lock = openat(ebpf->cgroup_fd, "cgroup.kill", O_WRONLY | O_CLOEXEC);
    if (ebpf->lock >= 0 && flock(ebpf->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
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

/*
 * Not by links, which would go with this process. These stay until the cgroup and its sockets do.
 */
int enforce_start(struct ebpf *ebpf)
{
    if (!ebpf->hooks->rodata->settings.enforced_cgroup)
        return 0;
    int err = lock_cgroup(ebpf);
    if (err)
        return err;
    warn_of_delegation(ebpf->cgroup);
    ebpf->enforcing = true;
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        if (!is_enforcing(program))
            continue;
        if (bpf_prog_attach(bpf_program__fd(program), ebpf->cgroup_fd,
                            bpf_program__expected_attach_type(program), BPF_F_ALLOW_MULTI))
            return log_errno(errno, "cannot enforce on cgroup %s", ebpf->cgroup);
        detach_others(ebpf->cgroup_fd, program);
    }
    return 0;
}

/*
 * The cgroup of `run` keeps its programs: its sockets may finish sending what was judged, and its
 * processes, if any are left, get no network. A monitor that is told to stop gives its cgroup back.
 */
void enforce_stop(struct ebpf *ebpf)
{
    if (!ebpf->enforcing)
        return;
    if (ebpf->scope == SCOPE_CHILDREN) {
        ebpf->shared->orphaned = cgroup_is_populated(ebpf->cgroup);
        return;
    }
    if (ebpf->undestroyed) {
        log_warning("the allowlist stays on %s, since a socket there still holds a secret",
                    ebpf->cgroup);
        return;
    }
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        if (is_enforcing(program))
            bpf_prog_detach2(bpf_program__fd(program), ebpf->cgroup_fd,
                             bpf_program__expected_attach_type(program));
    }
}
