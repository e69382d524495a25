#include "sensor/ebpf/calls.h"

#include <linux/net.h>
#include <string.h>
#include <sys/syscall.h>

#define CALL(name, group)        \
    {                            \
        SYS_##name, group, #name \
    }

const struct native_call native_calls[] = {
    CALL(write, CALL_WRITE),
    CALL(pwrite64, CALL_WRITE),
    CALL(writev, CALL_WRITEV),
    CALL(pwritev, CALL_WRITEV),
    CALL(pwritev2, CALL_WRITEV),
    CALL(vmsplice, CALL_VMSPLICE),
    CALL(sendto, CALL_SENDTO),
    CALL(sendmsg, CALL_SENDMSG),
    CALL(sendmmsg, CALL_SENDMMSG),
    {SYS_sendfile, CALL_SENDFILE, "sendfile64"},
    CALL(splice, CALL_SPLICE),
    CALL(copy_file_range, CALL_SPLICE),
    CALL(tee, CALL_TEE),
    CALL(read, CALL_READ),
    CALL(pread64, CALL_PREAD),
    CALL(readv, CALL_READV),
    CALL(preadv, CALL_PREADV),
    CALL(preadv2, CALL_PREADV),
    CALL(recvfrom, CALL_RECVFROM),
    CALL(recvmsg, CALL_RECVMSG),
    CALL(recvmmsg, CALL_RECVMMSG),
    CALL(openat, CALL_OPENAT),
    CALL(openat2, CALL_OPENAT),
    CALL(mmap, CALL_MMAP),
    CALL(ioctl, CALL_IOCTL),
    CALL(renameat, CALL_RENAMEAT),
    CALL(renameat2, CALL_RENAMEAT),
    CALL(linkat, CALL_RENAMEAT),
    CALL(socket, CALL_SOCKET),
    CALL(socketpair, CALL_SOCKETPAIR),
    CALL(bind, CALL_BIND),
    CALL(listen, CALL_BIND),
    CALL(connect, CALL_CONNECT),
    CALL(process_vm_readv, CALL_PROCESS_READ),
    CALL(process_vm_writev, CALL_PROCESS_WRITE),
    CALL(ptrace, CALL_PTRACE),
    CALL(io_submit, CALL_IO_SUBMIT),
#ifdef __x86_64__
    CALL(open, CALL_OPEN),
    CALL(creat, CALL_OPEN),
    CALL(rename, CALL_RENAME),
    CALL(link, CALL_RENAME),
#endif
    {0},
};

/*
 * The numbers for i386 programs. They are spelled out, because their header cannot be included
 * together with the native one.
 */
static const u8 compat_calls[CALL_NUMBERS] = {
#ifdef __x86_64__
    [3] = CALL_READ,           [4] = CALL_WRITE,
    [5] = CALL_OPEN,           [8] = CALL_OPEN, /* creat */
    [9] = CALL_RENAME,                          /* link */
    [26] = CALL_PTRACE,        [38] = CALL_RENAME,
    [54] = CALL_IOCTL,         [102] = CALL_SOCKETCALL,
    [145] = CALL_READV,        [146] = CALL_WRITEV,
    [180] = CALL_PREAD,        [181] = CALL_WRITE, /* pwrite64 */
    [187] = CALL_SENDFILE,     [192] = CALL_MMAP,  /* mmap2 */
    [239] = CALL_SENDFILE,                         /* sendfile64 */
    [248] = CALL_IO_SUBMIT,    [295] = CALL_OPENAT,
    [302] = CALL_RENAMEAT,     [303] = CALL_RENAMEAT, /* linkat */
    [313] = CALL_SPLICE,       [315] = CALL_TEE,
    [316] = CALL_VMSPLICE,     [333] = CALL_PREADV,
    [334] = CALL_WRITEV, /* pwritev */
    [337] = CALL_RECVMMSG,     [345] = CALL_SENDMMSG,
    [347] = CALL_PROCESS_READ, [348] = CALL_PROCESS_WRITE,
    [353] = CALL_RENAMEAT, /* renameat2 */
    [359] = CALL_SOCKET,       [360] = CALL_SOCKETPAIR,
    [361] = CALL_BIND,         [362] = CALL_CONNECT,
    [363] = CALL_BIND, /* listen */
    [369] = CALL_SENDTO,       [370] = CALL_SENDMSG,
    [371] = CALL_RECVFROM,     [372] = CALL_RECVMSG,
    [377] = CALL_SPLICE,   /* copy_file_range */
    [378] = CALL_PREADV,   /* preadv2 */
    [379] = CALL_WRITEV,   /* pwritev2 */
    [417] = CALL_RECVMMSG, /* recvmmsg_time64 */
    [437] = CALL_OPENAT,   /* openat2 */
#else
    [0] = CALL_NONE,
#endif
};

static const u8 socketcalls[SOCKETCALL_NUMBERS] = {
    [SYS_SOCKET] = CALL_SOCKET,     [SYS_BIND] = CALL_BIND,
    [SYS_CONNECT] = CALL_CONNECT,   [SYS_LISTEN] = CALL_BIND,
    [SYS_SEND] = CALL_WRITE,        [SYS_SOCKETPAIR] = CALL_SOCKETPAIR,
    [SYS_RECV] = CALL_READ,         [SYS_SENDTO] = CALL_SENDTO,
    [SYS_RECVFROM] = CALL_RECVFROM, [SYS_SENDMSG] = CALL_SENDMSG,
    [SYS_RECVMSG] = CALL_RECVMSG,   [SYS_RECVMMSG] = CALL_RECVMMSG,
    [SYS_SENDMMSG] = CALL_SENDMMSG,
};

void fill_call_tables(struct kernel_settings *settings)
{
    for (const struct native_call *call = native_calls; call->function; call++)
        settings->native_calls[call->number] = call->group;
    memcpy(settings->compat_calls, compat_calls, sizeof(compat_calls));
    memcpy(settings->socketcalls, socketcalls, sizeof(socketcalls));
}
