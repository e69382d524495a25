/*
 * Takes in the processes that were running before a monitor started. The hooks adopt such a process
 * by themselves, but did not see it make its sockets or map its libraries. So the supervisor
 * reports those.
 */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "privsep/service.h"
#include "privsep/worker.h"
#include "sensor/ebpf/ebpf.h"
#include "system/cgroup.h"
#include "system/process_sockets.h"

static bool is_in_scope(const struct ebpf *ebpf, const char *path)
{
    if (ebpf->scope != SCOPE_CGROUP)
        return ebpf->scope == SCOPE_HOST;
    _cleanup_free_ char *top = cgroup_path_of_directory(ebpf->cgroup);
    if (!top || !path || !text_starts_with(path, top))
        return false;
    return text_equal(top, "/") || path[strlen(top)] == '/' || !path[strlen(top)];
}

struct adoption {
    struct ebpf *ebpf;
    uint64_t cgroup;
};

/*
 * Tells the hooks of an existing socket. Otherwise a connection to a watched process's listener
 * would seem to leave the watch.
 */
static void note_socket(int fd, void *context)
{
    const struct adoption *adoption = context;
    struct request request = {.type = REQUEST_NOTE_SOCKET, .fd = fd, .cgroup = adoption->cgroup};
    /*
     * Asking for a socket's cookie makes the kernel assign one, which enforcement needs to hold it.
     */
    if (!getsockopt(fd, SOL_SOCKET, SO_COOKIE, &request.cookie,
                    &(socklen_t){sizeof(request.cookie)}))
        ebpf_request(adoption->ebpf, &request);
}

static int serve_adopt(const struct ipc_message *request, _unused_ struct ipc_message *reply,
                       void *context)
{
    struct ebpf *ebpf = context;
    pid_t pid = (pid_t)request->numbers[0];
    _cleanup_free_ char *path = cgroup_path_of_process(pid);
    if (pid <= 0 || pid == getpid() || workers_include(pid) || !is_in_scope(ebpf, path))
        return -ESRCH;
    /* An analyser that was started again surveys processes that the hooks know already. */
    if (ebpf->shared->survey_done)
        return 0;

    _cleanup_free_ char *directory = path ? cgroup_directory(path) : NULL;
    uint64_t cgroup = 0;
    if (directory)
        cgroup_id(directory, &cgroup);
    process_each_socket(pid, note_socket, &(struct adoption){ebpf, cgroup});
    probes_adopt(ebpf, pid);
    return 0;
}

void adopt_offer_service(struct ebpf *ebpf)
{
    service_offer(serve_adopt, ebpf);
}

int ebpf_adopt(struct sensor *sensor, pid_t pid)
{
    return service_call(serve_adopt, ebpf_of(sensor), &(struct ipc_message){.numbers = {pid}},
                        NULL);
}
