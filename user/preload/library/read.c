/* Reading and receiving. Reads are reported on return, since a mark may arrive during the wait. */
#include <stdarg.h>
#include <sys/ptrace.h>

#include "preload/library/observe.h"
#include "preload/library/wrap.h"

static ssize_t was_read(int fd, void *bytes, off_t offset, ssize_t result)
{
    return observe_read(fd, &(struct iovec){bytes, MAX(result, 0)}, 1, offset, result);
}

WRAP(ssize_t, read, int fd, void *bytes, size_t len)
{
    return was_read(fd, bytes, CURRENT_OFFSET, NEXT(read)(fd, bytes, len));
}

WRAP(ssize_t, __read_chk, int fd, void *bytes, size_t len, size_t room)
{
    return was_read(fd, bytes, CURRENT_OFFSET, NEXT(__read_chk)(fd, bytes, len, room));
}

WRAP(ssize_t, pread, int fd, void *bytes, size_t len, off_t offset)
{
    return was_read(fd, bytes, offset, NEXT(pread)(fd, bytes, len, offset));
}
ALIAS(pread64, pread);

WRAP(ssize_t, __pread_chk, int fd, void *bytes, size_t len, off_t offset, size_t room)
{
    return was_read(fd, bytes, offset, NEXT(__pread_chk)(fd, bytes, len, offset, room));
}
ALIAS(__pread64_chk, __pread_chk);

WRAP(ssize_t, readv, int fd, const struct iovec *vector, int count)
{
    return observe_read(fd, vector, count, CURRENT_OFFSET, NEXT(readv)(fd, vector, count));
}

WRAP(ssize_t, preadv, int fd, const struct iovec *vector, int count, off_t offset)
{
    return observe_read(fd, vector, count, offset, NEXT(preadv)(fd, vector, count, offset));
}
ALIAS(preadv64, preadv);

WRAP(ssize_t, preadv2, int fd, const struct iovec *vector, int count, off_t offset, int flags)
{
    return observe_read(fd, vector, count, offset, NEXT(preadv2)(fd, vector, count, offset, flags));
}
ALIAS(preadv64v2, preadv2);

/* room is what *sender_len was before the call, which sets it to what the address needs. */
static ssize_t was_received(int fd, struct iovec bytes, int flags, struct sockaddr *sender,
                            const socklen_t *sender_len, socklen_t room, ssize_t result)
{
    struct msghdr received = {.msg_iov = &bytes, .msg_iovlen = 1};
    if (result > 0 && sender && sender_len) {
        received.msg_name = sender;
        received.msg_namelen = MIN(*sender_len, room);
    }
    return observe_receive(fd, &received, flags, result);
}

WRAP(ssize_t, recv, int fd, void *bytes, size_t len, int flags)
{
    ssize_t result = NEXT(recv)(fd, bytes, len, flags);
    return was_received(fd, (struct iovec){bytes, len}, flags, NULL, NULL, 0, result);
}

WRAP(ssize_t, __recv_chk, int fd, void *bytes, size_t len, size_t room, int flags)
{
    ssize_t result = NEXT(__recv_chk)(fd, bytes, len, room, flags);
    return was_received(fd, (struct iovec){bytes, len}, flags, NULL, NULL, 0, result);
}

WRAP(ssize_t, recvfrom, int fd, void *bytes, size_t len, int flags, struct sockaddr *sender,
     socklen_t *sender_len)
{
    socklen_t room = sender && sender_len ? *sender_len : 0;
    ssize_t result = NEXT(recvfrom)(fd, bytes, len, flags, sender, sender_len);
    return was_received(fd, (struct iovec){bytes, len}, flags, sender, sender_len, room, result);
}

WRAP(ssize_t, __recvfrom_chk, int fd, void *bytes, size_t len, size_t size, int flags,
     struct sockaddr *sender, socklen_t *sender_len)
{
    socklen_t room = sender && sender_len ? *sender_len : 0;
    ssize_t result = NEXT(__recvfrom_chk)(fd, bytes, len, size, flags, sender, sender_len);
    return was_received(fd, (struct iovec){bytes, len}, flags, sender, sender_len, room, result);
}

WRAP(ssize_t, recvmsg, int fd, struct msghdr *received, int flags)
{
    return observe_receive(fd, received, flags, NEXT(recvmsg)(fd, received, flags));
}

WRAP(int, recvmmsg, int fd, struct mmsghdr *received, unsigned count, int flags,
     struct timespec *timeout)
{
    int result = NEXT(recvmmsg)(fd, received, count, flags, timeout);
    for (int i = 0; i < result; i++)
        observe_receive(fd, &received[i].msg_hdr, flags, received[i].msg_len);
    return result;
}

static void observe_memory_read(pid_t target)
{
    KEEP_ERRNO;
    if (watching() && is_new_key(mix(target, MESSAGE_MEMORY)))
        report(&(struct preload_message){.type = MESSAGE_MEMORY, .value = target}, NULL, 0);
}

WRAP(ssize_t, process_vm_readv, pid_t target, const struct iovec *local, unsigned long local_count,
     const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    ssize_t result =
        NEXT(process_vm_readv)(target, local, local_count, remote, remote_count, flags);
    if (result > 0)
        observe_memory_read(target);
    return result;
}

/* A write into another process's memory is a blind spot, since no mark can follow the bytes. */
static void observe_memory_write(pid_t target)
{
    KEEP_ERRNO;
    if (watching() && target != sys(getpid) && is_new_key(mix(BLIND_MEMORY_WRITE, MESSAGE_BLIND)))
        report(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_MEMORY_WRITE}, NULL,
               0);
}

WRAP(ssize_t, process_vm_writev, pid_t target, const struct iovec *local, unsigned long local_count,
     const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    ssize_t result =
        NEXT(process_vm_writev)(target, local, local_count, remote, remote_count, flags);
    if (result > 0)
        observe_memory_write(target);
    return result;
}

WRAP(long, ptrace, int request, ...)
{
    va_list rest;
    va_start(rest, request);
    pid_t target = va_arg(rest, pid_t);
    void *address = va_arg(rest, void *);
    void *data = va_arg(rest, void *);
    va_end(rest);

    /* For these two, libc clears errno if the call worked. */
    long result = NEXT(ptrace)(request, target, address, data);
    if ((request == PTRACE_PEEKTEXT || request == PTRACE_PEEKDATA) && !errno)
        observe_memory_read(target);
    if ((request == PTRACE_POKETEXT || request == PTRACE_POKEDATA) && !result)
        observe_memory_write(target);
    return result;
}
