/* Maps system call numbers to the operations that the hooks decode. Other calls are ignored. */
#include <linux/net.h>
#include <sys/syscall.h>

#include "sensor/ebpf/ebpf.h"

static const u8 native_calls[CALL_NUMBERS] = {
    [SYS_write] = CALL_WRITE,
    [SYS_pwrite64] = CALL_WRITE,
    [SYS_writev] = CALL_WRITEV,
    [SYS_pwritev] = CALL_WRITEV,
    [SYS_pwritev2] = CALL_WRITEV,
    [SYS_vmsplice] = CALL_VMSPLICE,
    [SYS_sendto] = CALL_SENDTO,
    [SYS_sendmsg] = CALL_SENDMSG,
    [SYS_sendmmsg] = CALL_SENDMMSG,
    [SYS_sendfile] = CALL_SENDFILE,
    [SYS_splice] = CALL_SPLICE,
    [SYS_copy_file_range] = CALL_SPLICE,
    [SYS_tee] = CALL_TEE,
    [SYS_read] = CALL_READ,
    [SYS_pread64] = CALL_PREAD,
    [SYS_readv] = CALL_READV,
    [SYS_preadv] = CALL_PREADV,
    [SYS_preadv2] = CALL_PREADV,
    [SYS_recvfrom] = CALL_RECVFROM,
    [SYS_recvmsg] = CALL_RECVMSG,
    [SYS_recvmmsg] = CALL_RECVMMSG,
    [SYS_openat] = CALL_OPENAT,
    [SYS_openat2] = CALL_OPENAT,
    [SYS_mmap] = CALL_MMAP,
    [SYS_ioctl] = CALL_IOCTL,
    [SYS_renameat] = CALL_RENAMEAT,
    [SYS_renameat2] = CALL_RENAMEAT,
    [SYS_linkat] = CALL_RENAMEAT,
    [SYS_socket] = CALL_SOCKET,
    [SYS_socketpair] = CALL_SOCKETPAIR,
    [SYS_bind] = CALL_BIND,
    [SYS_listen] = CALL_BIND,
    [SYS_connect] = CALL_CONNECT,
    [SYS_process_vm_readv] = CALL_PROCESS_READ,
    [SYS_process_vm_writev] = CALL_PROCESS_WRITE,
    [SYS_ptrace] = CALL_PTRACE,
    [SYS_io_submit] = CALL_IO_SUBMIT,
#ifdef __x86_64__
    [SYS_open] = CALL_OPEN,
    [SYS_creat] = CALL_OPEN,
    [SYS_rename] = CALL_RENAME,
    [SYS_link] = CALL_RENAME,
#endif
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
    memcpy(settings->native_calls, native_calls, sizeof(native_calls));
    memcpy(settings->compat_calls, compat_calls, sizeof(compat_calls));
    memcpy(settings->socketcalls, socketcalls, sizeof(socketcalls));
}
