#include "preload/core/report_socket.h"

#include <fcntl.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "preload/core/descriptor.h"
#include "preload/core/libc.h"

/* The last number in the kernel's initial descriptor table. Growing it stalls every thread. */
#define KEPT_FROM 63
/* For a program with one thread. It may be a shell, and those use the numbers from 63 down. */
#define HELD_FROM 127

/* The kept socket, or 0: its inode in the upper half, and its descriptor in the lower. */
static u64 kept;
/* Who has asked a program with one thread to keep its socket, or NULL. */
static const void *holder;

static u64 identity_of(int fd)
{
    struct descriptor socket;
    return S_ISSOCK(describe_file(&socket, fd, "")) ? socket.id.inode << 32 | (u32)fd : 0;
}

/* Moves a new socket to a high number. It replaces the kept one, which the program has closed. */
static void keep(struct report_socket *sender, u64 before)
{
    int high =
        sys(fcntl, sender->fd, F_DUPFD_CLOEXEC, __libc_single_threaded ? HELD_FROM : KEPT_FROM);
    if (high < 0)
        return;
    sys(close, sender->fd);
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
    if (may_keep && (holder || !__libc_single_threaded))
        keep(sender, before);
    return 0;
}

void report_socket_close(struct report_socket *sender)
{
    if (sender->fd >= 0 && !sender->kept)
        sys(close, sender->fd);
}

void report_socket_hold(const void *new_holder)
{
    holder = new_holder;
}

void report_socket_release(const void *old_holder)
{
    if (old_holder == holder)
        report_socket_reset();
}

void report_socket_reset(void)
{
    holder = NULL;
    if (!__libc_single_threaded || !kept)
        return;
    u64 before = __atomic_exchange_n(&kept, 0, __ATOMIC_RELAXED);
    if (identity_of((int)before) == before)
        sys(close, (int)before);
}
