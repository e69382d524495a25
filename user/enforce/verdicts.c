/*
 * Carries out the analyser's verdicts on held sockets: release or cut.
 *
 * The kernel holds a socket by dropping its packets, so after a release TCP would wait for its
 * retransmission timer. The supervisor "pushes" the socket instead, which makes it send at once. A
 * socket that is cut is destroyed, also by the supervisor.
 */
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "enforce/destroy_sockets.h"
#include "enforce/state.h"
#include "privsep/service.h"
#include "system/cgroup.h"

/*
 * A search for any process in the network namespace with this inode. pid is 0 until one is found.
 */
struct netns_member {
    u32 netns;
    pid_t pid;
};

static int open_netns(pid_t pid, u32 netns)
{
    _cleanup_free_ char *path = xformat("/proc/%d/ns/net", pid);
    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    return fd >= 0 && !fstat(fd, &status) && status.st_ino == netns ? take_fd(fd) : -1;
}

static void try_member(pid_t pid, void *context)
{
    struct netns_member *member = context;
    _cleanup_close_ int fd = member->pid ? -1 : open_netns(pid, member->netns);
    if (fd >= 0)
        member->pid = pid;
}

/*
 * Finds a process through which to enter a socket's network namespace, or returns 0. The socket's
 * writer is not always one: it may have exited, or be in another namespace.
 */
static pid_t find_netns_member(const struct ebpf *ebpf, u32 netns, pid_t writer)
{
    struct netns_member member = {netns, 0};
    try_member(getpid(), &member);
    try_member(writer, &member);
    if (!member.pid)
        cgroup_each_process(ebpf->cgroup, try_member, &member);
    return member.pid;
}

/*
 * Clears TCP_CORK, which makes a socket send even if it was not corked. Returns false if the
 * writer's descriptor is no longer that socket, or the writer has corked it.
 */
static bool uncork(const struct push *push)
{
    _cleanup_close_ int process = (int)syscall(SYS_pidfd_open, push->pid, 0);
    _cleanup_close_ int fd = (int)syscall(SYS_pidfd_getfd, process, push->fd, 0);
    uint64_t cookie;
    int corked;
    return fd >= 0 &&
           !getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof(cookie)}) &&
           cookie == push->cookie &&
           !getsockopt(fd, IPPROTO_TCP, TCP_CORK, &corked, &(socklen_t){sizeof(corked)}) &&
           !corked && !setsockopt(fd, IPPROTO_TCP, TCP_CORK, &corked, sizeof(corked));
}

/*
 * Opens the BPF iterator that pushes released sockets. An iterator visits the sockets of the
 * network namespace that it was made in, so the thread enters the socket's for a moment.
 */
static int open_iterator(const struct ebpf *ebpf, const struct push *push)
{
    if (!ebpf->hooks->links.push_released)
        return -1;
    int link = bpf_link__fd(ebpf->hooks->links.push_released);
    pid_t member = find_netns_member(ebpf, push->netns, (pid_t)push->pid);
    if (member == getpid())
        return bpf_iter_create(link);

    _cleanup_close_ int own = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    _cleanup_close_ int theirs = open_netns(member, push->netns);
    if (own < 0 || theirs < 0 || setns(theirs, CLONE_NEWNET))
        return -1;
    int iterator = bpf_iter_create(link);
    if (setns(own, CLONE_NEWNET))
        abort(); /* never go on in a sandbox's network namespace */
    return iterator;
}

/*
 * For a socket that uncork() cannot reach, as when its writer has closed it. The iterator pushes
 * every released socket in that network namespace.
 */
static void push_closed(const struct ebpf *ebpf, const struct push *push)
{
    _cleanup_close_ int iterator = open_iterator(ebpf, push);
    /* The iterator has no output, so the first read that succeeds has visited every socket. */
    char nothing;
    while (iterator >= 0 && read(iterator, &nothing, 1) < 0 && errno == EAGAIN)
        continue;
}

static bool has_namespace(const push_list *pushes, u32 netns)
{
    array_each(push, pushes) {
        if (push->netns == netns)
            return true;
    }
    return false;
}

/* The request is an array of struct push. */
static int serve_pushes(const struct ipc_message *request, _unused_ struct ipc_message *reply,
                        void *context)
{
    const struct enforcer *enforcer = context;
    push_list closed = {0};
    for (size_t at = 0; at + sizeof(struct push) <= request->data.len; at += sizeof(struct push)) {
        struct push push;
        memcpy(&push, request->data.data + at, sizeof(push));
        if (!uncork(&push) && !has_namespace(&closed, push.netns))
            *array_push(&closed) = push;
    }
    array_each(push, &closed)
        push_closed(enforcer->ebpf, push);
    array_free(&closed);
    return 0;
}

static void send_pushes(const struct push *pushes, size_t count, void *enforcer)
{
    struct ipc_message request = {.data = ipc_bytes(pushes, count * sizeof(*pushes))};
    service_post(serve_pushes, enforcer, &request);
}

void enforcer_release(struct enforcer *enforcer, const struct event *event)
{
    const struct write_event *write = &event->write;
    struct request request = {.type = REQUEST_RELEASE, .cookie = write->cookie, .key = write->hold};
    if (!ebpf_request(enforcer->ebpf, &request) && request.flags)
        *array_push(&enforcer->ebpf->pushes) =
            (struct push){write->cookie, event->pid, write->fd, write->channel.netns, 0};
}

static int serve_destroy(const struct ipc_message *request, _unused_ struct ipc_message *reply,
                         void *context)
{
    struct enforcer *enforcer = context;
    u32 netns = request->numbers[1];
    pid_t member = find_netns_member(enforcer->ebpf, netns, (pid_t)request->numbers[0]);
    int err = sockets_destroy_one(member, netns, request->numbers[2]);
    enforcer->undestroyed += err != 0;
    return err;
}

/*
 * The kernel is told to drop the socket's packets for good. A TCP socket is then destroyed, so that
 * its writer gets an error at once and nothing is left to retransmit.
 */
void enforcer_cut(struct enforcer *enforcer, const struct event *event)
{
    const struct write_event *write = &event->write;
    ebpf_request(enforcer->ebpf, &(struct request){.type = REQUEST_CUT, .cookie = write->cookie});
    if (write->channel.kind != CHANNEL_TCP || enforcer_is_dry_run(enforcer))
        return;
    struct ipc_message request = {.numbers = {event->pid, write->channel.netns, write->cookie}};
    int err = service_call(serve_destroy, enforcer, &request, NULL);
    if (err)
        log_line(LOG_LEVEL_DEBUG, -err, "cannot destroy a socket, which stays held");
}

void verdicts_init(struct enforcer *enforcer)
{
    enforcer->ebpf->send_pushes = send_pushes;
    enforcer->ebpf->push_context = enforcer;
    service_offer(serve_pushes, enforcer);
    service_offer(serve_destroy, enforcer);
}
