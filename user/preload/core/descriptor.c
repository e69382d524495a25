#include "preload/core/descriptor.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "endpoints.h"
#include "preload/core/libc.h"

#define TTY_MAJOR 5 /* with minor 0: /dev/tty */
#define DELETED " (deleted)"

/* For kernels and sandboxes that refuse statx(). */
static long stat_instead(int fd, const char *path, struct statx *out)
{
    struct stat old;
    if (sys(newfstatat, fd, path, &old, AT_EMPTY_PATH))
        return -1;
    *out = (struct statx){
        .stx_mode = old.st_mode,
        .stx_ino = old.st_ino,
        .stx_size = old.st_size,
        .stx_ctime = {.tv_sec = old.st_ctim.tv_sec, .tv_nsec = old.st_ctim.tv_nsec},
        .stx_dev_major = major(old.st_dev),
        .stx_dev_minor = minor(old.st_dev),
        .stx_rdev_major = major(old.st_rdev),
        .stx_rdev_minor = minor(old.st_rdev),
    };
    return 0;
}

static enum channel_kind kind_of(const struct statx *status)
{
    switch (status->stx_mode & S_IFMT) {
    case S_IFREG:
        return CHANNEL_FILE;
    case S_IFIFO:
        return CHANNEL_PIPE;
    case S_IFSOCK:
        return CHANNEL_UNIX;
    case S_IFCHR:
        return status->stx_rdev_major == TTY_MAJOR && !status->stx_rdev_minor ? CHANNEL_OUTPUT
                                                                              : CHANNEL_NONE;
    default:
        return CHANNEL_NONE;
    }
}

unsigned describe_file(struct descriptor *out, int fd, const char *path)
{
    const unsigned wanted = STATX_TYPE | STATX_MODE | STATX_INO | STATX_SIZE | STATX_CTIME;
    struct statx status;
    *out = (struct descriptor){0};
    long failed =
        sys(statx, fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, wanted | STATX_BTIME, &status);
    if (failed && (errno == ENOSYS || errno == EPERM || errno == EINVAL))
        failed = stat_instead(fd, path, &status);
    if (failed)
        return 0;

    out->id.inode = status.stx_ino;
    out->id.device = status.stx_dev_major << 20 | status.stx_dev_minor;
    if (status.stx_mask & STATX_BTIME)
        out->id.generation = status.stx_btime.tv_sec ^ status.stx_btime.tv_nsec;
    out->size = status.stx_size;
    out->changed = status.stx_ctime.tv_sec * SECOND + status.stx_ctime.tv_nsec;
    out->kind = kind_of(&status);
    return status.stx_mode;
}

bool endpoint_from(struct endpoint *out, const struct sockaddr *address, socklen_t len)
{
    const struct sockaddr_in *v4 = (const void *)address;
    const struct sockaddr_in6 *v6 = (const void *)address;
    if (!address || len < sizeof(*v4))
        return false;

    if (address->sa_family == AF_INET6 && len >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
        *out = (struct endpoint){.port = ntohs(v6->sin6_port)};
        memcpy(out->address, &v6->sin6_addr, sizeof(v6->sin6_addr));
        return true;
    }
    /* IPv4 sockets take AF_UNSPEC for AF_INET. */
    if (address->sa_family != AF_INET && address->sa_family != AF_UNSPEC)
        return false;
    *out = (struct endpoint){.port = ntohs(v4->sin_port)};
    endpoint_set_v4(out, v4->sin_addr.s_addr);
    return true;
}

/* An abstract name starts with '@'. A socket without a name adds "". */
static void add_name(struct socket_names *names, const struct sockaddr *address, socklen_t len)
{
    const size_t at = offsetof(struct sockaddr_un, sun_path);
    char *name = names->text + names->size;
    len = len > at ? MIN(len, sizeof(struct sockaddr_un)) - at : 0;
    memcpy(name, (const char *)address + at, len);
    name[len] = '\0';
    if (len && !name[0])
        name[0] = '@';
    names->size += strlen(name) + 1;
}

static void get_option(int fd, int option, void *out, socklen_t len)
{
    sys(getsockopt, fd, SOL_SOCKET, option, out, &len);
}

static enum channel_kind inet_kind(int fd, int type)
{
    int protocol = IPPROTO_UDP;
    if (type == SOCK_STREAM)
        return CHANNEL_TCP;
    get_option(fd, SO_PROTOCOL, &protocol, sizeof(protocol));
    return type == SOCK_DGRAM && protocol == IPPROTO_UDP ? CHANNEL_UDP : CHANNEL_RAW;
}

void describe_socket(struct descriptor *out, struct socket_names *names, int fd,
                     const struct sockaddr *address, socklen_t address_len)
{
    struct sockaddr_storage own = {0}, peer = {0};
    socklen_t own_len = sizeof(own), peer_len = sizeof(peer);
    int type = 0;
    sys(getsockname, fd, &own, &own_len);
    get_option(fd, SO_TYPE, &type, sizeof(type));
    out->datagram = type == SOCK_DGRAM || type == SOCK_RAW;

    /* A connected stream ignores the call's address. SO_PEERNAME knows one that is connecting. */
    bool connected = !sys(getpeername, fd, &peer, &peer_len);
    if (!connected && own.ss_family != AF_UNIX && !address) {
        peer_len = own_len;
        connected = !sys(getsockopt, fd, SOL_SOCKET, SO_PEERNAME, &peer, &peer_len);
    }
    if (!address || !address_len || (connected && !out->datagram)) {
        address = (const struct sockaddr *)&peer;
        address_len = connected ? peer_len : 0;
    }

    if (own.ss_family == AF_UNIX) {
        struct ucred credentials = {0};
        get_option(fd, SO_PEERCRED, &credentials, sizeof(credentials));
        out->peer_pid = credentials.pid;
        add_name(names, address, address_len);
        add_name(names, (const struct sockaddr *)&own, own_len);
    } else if (own.ss_family == AF_INET || own.ss_family == AF_INET6) {
        u64 netns = 0;
        get_option(fd, SO_NETNS_COOKIE, &netns, sizeof(netns));
        out->netns = netns;
        out->kind = inet_kind(fd, type);
        endpoint_from(&out->local, (const struct sockaddr *)&own, own_len);
        endpoint_from(&out->peer, address, address_len);
    } else {
        bool leaves = own.ss_family == AF_PACKET || own.ss_family == AF_VSOCK;
        out->kind = leaves ? CHANNEL_RAW : CHANNEL_NONE;
    }
}

enum channel_kind describe(struct descriptor *out, struct socket_names *names, int fd,
                           const struct sockaddr *address, socklen_t address_len)
{
    names->size = 0;
    if (S_ISSOCK(describe_file(out, fd, "")))
        describe_socket(out, names, fd, address, address_len);
    return out->kind;
}

char *proc_path(char out[FD_LINK_SIZE], const char *prefix, unsigned number, const char *suffix)
{
    char digits[12] = "", *first = digits + sizeof(digits) - 1;
    do {
        *--first = '0' + number % 10;
        number /= 10;
    } while (number);
    stpcpy(stpcpy(stpcpy(out, prefix), first), suffix);
    return out;
}

size_t link_target(char out[PATH_MAX], const char *link)
{
    const size_t suffix = sizeof(DELETED) - 1;
    long result = sys(readlinkat, AT_FDCWD, link, out, PATH_MAX - 1);
    size_t len = MAX(result, 0);
    if (len > suffix && !memcmp(out + len - suffix, DELETED, suffix))
        len -= suffix;
    out[len] = '\0';
    return len + 1;
}

size_t descriptor_path(char out[PATH_MAX], int fd)
{
    char link[FD_LINK_SIZE];
    /* /proc/thread-self is slower, but it still works after the main thread has exited. */
    const char *prefix = __libc_single_threaded ? "/proc/self/fd/" : "/proc/thread-self/fd/";
    return link_target(out, proc_path(link, prefix, fd, ""));
}
