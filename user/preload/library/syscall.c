/* Programs that go through syscall() to make a call for which libc has a function. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "preload/library/observe.h"
#include "preload/library/wrap.h"

#define P(index) ((void *)a[index])

/* libuv has one ring that only batches epoll_ctl(). Its ring for I/O is the one that is polled. */
static bool ring_moves_data(const struct io_uring_params *parameters)
{
    bool libuv = symbol_in(main_object(), "uv_version") || symbol_next("uv_version");
    return !libuv || parameters->flags & IORING_SETUP_SQPOLL;
}

static long unseen_io(long result)
{
    KEEP_ERRNO;
    if (result >= 0 && is_new_key(mix(BLIND_IO_URING, MESSAGE_BLIND)))
        report(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_IO_URING}, NULL, 0);
    return result;
}

static long untouched(long number, const long a[6])
{
    return raw_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/*
 * Hands the call to this library's own wrapper, unless another library wraps the same function
 * after this one. That library may be the caller, and would then be called again without end.
 */
#define AS(function, ...)                                                             \
    (CACHED_NEXT(void *, #function) == CACHED_LIBC(#function) ? function(__VA_ARGS__) \
                                                              : untouched(number, a))

static long dispatch(long number, const long a[6])
{
    switch (number) {
    case SYS_read:
        return AS(read, a[0], P(1), a[2]);
    case SYS_pread64:
        return AS(pread, a[0], P(1), a[2], a[3]);
    case SYS_readv:
        return AS(readv, a[0], P(1), a[2]);
    case SYS_preadv:
        return AS(preadv, a[0], P(1), a[2], a[3]);
    case SYS_preadv2:
        return AS(preadv2, a[0], P(1), a[2], a[3], a[5]);
    case SYS_recvfrom:
        return AS(recvfrom, a[0], P(1), a[2], a[3], P(4), P(5));
    case SYS_recvmsg:
        return AS(recvmsg, a[0], P(1), a[2]);
    case SYS_recvmmsg:
        return AS(recvmmsg, a[0], P(1), a[2], a[3], P(4));
    case SYS_write:
        return AS(write, a[0], P(1), a[2]);
    case SYS_pwrite64:
        return AS(pwrite, a[0], P(1), a[2], a[3]);
    case SYS_writev:
        return AS(writev, a[0], P(1), a[2]);
    case SYS_pwritev:
        return AS(pwritev, a[0], P(1), a[2], a[3]);
    case SYS_pwritev2:
        return AS(pwritev2, a[0], P(1), a[2], a[3], a[5]);
    case SYS_vmsplice:
        return AS(vmsplice, a[0], P(1), a[2], a[3]);
    case SYS_sendto:
        return AS(sendto, a[0], P(1), a[2], a[3], P(4), a[5]);
    case SYS_sendmsg:
        return AS(sendmsg, a[0], P(1), a[2]);
    case SYS_sendmmsg:
        return AS(sendmmsg, a[0], P(1), a[2], a[3]);
    case SYS_sendfile:
        return AS(sendfile, a[0], a[1], P(2), a[3]);
    case SYS_splice:
        return AS(splice, a[0], P(1), a[2], P(3), a[4], a[5]);
    case SYS_tee:
        return AS(tee, a[0], a[1], a[2], a[3]);
    case SYS_copy_file_range:
        return AS(copy_file_range, a[0], P(1), a[2], P(3), a[4], a[5]);
    case SYS_connect:
        return AS(connect, a[0], P(1), a[2]);
    case SYS_accept4:
        return AS(accept4, a[0], P(1), P(2), a[3]);
    case SYS_process_vm_readv:
        return AS(process_vm_readv, a[0], P(1), a[2], P(3), a[4], a[5]);
    case SYS_process_vm_writev:
        return AS(process_vm_writev, a[0], P(1), a[2], P(3), a[4], a[5]);
    case SYS_ioctl:
        return AS(ioctl, a[0], a[1], a[2]);
    case SYS_execve:
        return AS(execve, P(0), P(1), P(2));
    case SYS_execveat:
        return execveat(a[0], P(1), P(2), P(3), a[4]);
    case SYS_openat:
        return observe_open(P(1), a[2], sys(openat, a[0], a[1], a[2], a[3]));
    case SYS_io_submit:
        return unseen_io(sys(io_submit, a[0], a[1], a[2]));
    case SYS_io_uring_setup: {
        long ring = sys(io_uring_setup, a[0], a[1]);
        return ring >= 0 && ring_moves_data(P(1)) ? unseen_io(ring) : ring;
    }
    default:
        return untouched(number, a);
    }
}

WRAP(long, syscall, long number, ...)
{
    long a[6];
    va_list rest;
    va_start(rest, number);
    for (size_t i = 0; i < ARRAY_SIZE(a); i++)
        a[i] = va_arg(rest, long);
    va_end(rest);
    return watching() ? dispatch(number, a) : untouched(number, a);
}
