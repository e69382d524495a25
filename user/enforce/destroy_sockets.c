#include "enforce/destroy_sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "system/cgroup.h"

#define OWN_NAMESPACE "/proc/thread-self/ns/net"
#define ALL_STATES (~0U)

struct diag_request {
    struct nlmsghdr header;
    struct inet_diag_req_v2 body;
};

/* Which sockets to destroy, and how it went. */
struct socket_search {
    uint64_t cookie; /* of the one socket to destroy, or 0 to go by cgroups */
    ARRAY(uint64_t) cgroups;
    ARRAY(ino_t) namespaces; /* the network namespaces that have been searched */
    ARRAY(struct inet_diag_sockid) found;
    int destroyed;
    int err;
};

/*
 * Opens a sock_diag socket in a network namespace, or with -1 in the caller's. A netlink socket
 * sees only the namespace that it was made in, so the thread enters that one for a moment.
 */
static int open_diag(int namespace)
{
    _cleanup_close_ int own = namespace < 0 ? -1 : open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
    if (namespace >= 0 && (own < 0 || setns(namespace, CLONE_NEWNET)))
        return -errno;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    int err = errno;
    if (namespace >= 0 && setns(own, CLONE_NEWNET))
        abort(); /* never go on in a sandbox's network namespace */
    return fd < 0 ? -err : fd;
}

static bool is_wanted(const struct socket_search *search, const struct nlmsghdr *message)
{
    const struct inet_diag_msg *socket = NLMSG_DATA(message);
    if (search->cookie)
        return search->cookie ==
               (socket->id.idiag_cookie[0] | (uint64_t)socket->id.idiag_cookie[1] << 32);

    int len = (int)(message->nlmsg_len - NLMSG_LENGTH(sizeof(*socket)));
    for (struct rtattr *field = (void *)(socket + 1); RTA_OK(field, len);
         field = RTA_NEXT(field, len)) {
        array_each(cgroup, &search->cgroups) {
            if (field->rta_type == INET_DIAG_CGROUP_ID &&
                !memcmp(RTA_DATA(field), cgroup, sizeof(*cgroup)))
                return true;
        }
    }
    return false;
}

/* Sends a request and reads to the end of its answer, noting the sockets that are wanted. */
static int ask(int diag, struct diag_request *request, struct socket_search *search)
{
    request->header.nlmsg_len = sizeof(*request);
    if (send(diag, request, sizeof(*request), 0) < 0)
        return -errno;
    _Alignas(struct nlmsghdr) char answer[32768];
    for (ssize_t len; (len = recv(diag, answer, sizeof(answer), 0)) > 0;) {
        for (struct nlmsghdr *message = (void *)answer; NLMSG_OK(message, (size_t)len);
             message = NLMSG_NEXT(message, len)) {
            if (message->nlmsg_type == NLMSG_DONE)
                return 0;
            if (message->nlmsg_type == NLMSG_ERROR)
                return ((const struct nlmsgerr *)NLMSG_DATA(message))->error;
            if (is_wanted(search, message))
                *array_push(&search->found) =
                    ((const struct inet_diag_msg *)NLMSG_DATA(message))->id;
        }
    }
    return -EIO;
}

static void destroy_kind(int diag, uint8_t family, uint8_t protocol, struct socket_search *search)
{
    struct diag_request request = {
        .header = {.nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        .body = {.sdiag_family = family, .sdiag_protocol = protocol, .idiag_states = ALL_STATES},
    };
    search->found.count = 0;
    int err = ask(diag, &request, search);

    request.header =
        (struct nlmsghdr){.nlmsg_type = SOCK_DESTROY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK};
    for (size_t i = 0; !err && i < search->found.count; i++) {
        request.body.id = search->found.items[i];
        err = ask(diag, &request, search);
        search->destroyed += !err;
        if (err == -ENOENT || err == -ESTALE) /* the socket has closed meanwhile */
            err = 0;
    }
    /*
     * Only a failure for TCP counts, since only TCP keeps unsent bytes to retransmit. A kernel may
     * be unable to list UDP or IPv6 sockets.
     */
    if (protocol == IPPROTO_TCP && (family == AF_INET || err != -ENOENT))
        search->err = search->err ?: err;
}

static void destroy_in_namespace(int namespace, struct socket_search *search)
{
    _cleanup_close_ int diag = open_diag(namespace);
    if (diag < 0) {
        search->err = diag;
        return;
    }
    destroy_kind(diag, AF_INET, IPPROTO_TCP, search);
    destroy_kind(diag, AF_INET6, IPPROTO_TCP, search);
    if (!search->cookie) {
        destroy_kind(diag, AF_INET, IPPROTO_UDP, search);
        destroy_kind(diag, AF_INET6, IPPROTO_UDP, search);
    }
    array_free(&search->found);
}

static ino_t own_namespace(void)
{
    struct stat status;
    return stat(OWN_NAMESPACE, &status) ? 0 : status.st_ino;
}

static int open_namespace(pid_t pid, ino_t *inode)
{
    _cleanup_free_ char *path = xformat("/proc/%d/ns/net", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    *inode = fd < 0 || fstat(fd, &status) ? 0 : status.st_ino;
    return fd;
}

int sockets_destroy_one(pid_t pid, uint32_t netns, uint64_t cookie)
{
    struct socket_search search = {.cookie = cookie};
    ino_t inode = own_namespace();
    _cleanup_close_ int namespace = inode == netns ? -1 : open_namespace(pid, &inode);
    if (inode != netns || !cookie)
        return -ESRCH;
    destroy_in_namespace(namespace, &search);
    return search.err;
}

static void destroy_in_namespace_of(pid_t pid, void *context)
{
    struct socket_search *search = context;
    ino_t inode;
    _cleanup_close_ int namespace = open_namespace(pid, &inode);
    array_each(done, &search->namespaces) {
        if (*done == inode)
            return;
    }
    *array_push(&search->namespaces) = inode;
    if (inode)
        destroy_in_namespace(namespace, search);
}

int sockets_destroy_cgroup(const char *directory)
{
    struct socket_search search = {0};
    _cleanup_free_ char *top = xstrdup(directory);
    FTS *tree = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return -errno;
    uint64_t id;
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && !cgroup_id(entry->fts_path, &id))
            *array_push(&search.cgroups) = id;
    }
    fts_close(tree);

    *array_push(&search.namespaces) = own_namespace();
    destroy_in_namespace(-1, &search);
    cgroup_each_process(directory, destroy_in_namespace_of, &search);
    array_free(&search.cgroups);
    array_free(&search.namespaces);
    return search.err ?: search.destroyed;
}
