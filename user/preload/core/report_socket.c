#include "preload/core/report_socket.h"

#include <fcntl.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "preload/core/descriptor.h"
#include "preload/core/libc.h"

/* The last number of the kernel's first table. To grow that makes every thread wait. */
#define KEPT_FROM 63
/* Shells hand out the numbers from 63 downwards. */
#define HELD_FROM 127

/* The socket's inode in the upper half, and its number in the lower. */
static u64 kept;
static bool held;
static struct sockaddr_un kept_peer;

static u64 identity_of(int fd)
{
    struct descriptor socket;
    return S_ISSOCK(describe_file(&socket, fd, "")) ? socket.id.inode << 32 | (u32)fd : 0;
}

/* The program may have closed the one before, or put another in its place. */
static void keep(struct report_socket *sender, u64 before)
{
    int high =
        sys(fcntl, sender->fd, F_DUPFD_CLOEXEC, __libc_single_threaded ? HELD_FROM : KEPT_FROM);
    if (high < 0)
        return;
    sys(close, sender->fd);
    kept_peer = (struct sockaddr_un){0};
    u64 identity = identity_of(high);
    *sender = (struct report_socket){
        high, identity && __sync_bool_compare_and_swap(&kept, before, identity)};
}

int report_socket_open(struct report_socket *sender, bool may_keep)
{
    u64 before = __atomic_load_n(&kept, __ATOMIC_ACQUIRE);
    if (before && identity_of((int)before) == before) {
        *sender = (struct report_socket){(int)before, true};
        return 0;
    }
    *sender = (struct report_socket){sys(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), false};
    if (sender->fd < 0)
        return -errno;
    if (may_keep && (held || !__libc_single_threaded))
        keep(sender, before);
    return 0;
}

bool line_connect(const struct report_socket *sender, const struct sockaddr_un *address)
{
    if (!sender->kept || !__libc_single_threaded)
        return false;
    if (strcmp(kept_peer.sun_path, address->sun_path) == 0)
        return true;
    bool connected = !sys(connect, sender->fd, address, sizeof(*address));
    kept_peer = connected ? *address : (struct sockaddr_un){0};
    return connected;
}

void report_socket_close(struct report_socket *sender)
{
    if (sender->fd >= 0 && !sender->kept)
        sys(close, sender->fd);
}

void report_socket_hold(void)
{
    held = true;
}

void report_socket_release(void)
{
    held = false;
    if (!__libc_single_threaded || !kept)
        return;
    u64 before = __atomic_exchange_n(&kept, 0, __ATOMIC_RELAXED);
    if (identity_of((int)before) == before)
        sys(close, (int)before);
}
