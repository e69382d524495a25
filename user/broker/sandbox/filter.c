#include "broker/sandbox/filter.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/memory.h"

/* Each error is the one that a kernel without the feature gives, so that programs do without it. */
static const struct {
    int call;
    int error;
    unsigned argument;
    uint32_t value; /* of that argument, or 0 for any */
} refusals[] = {
    /* A key can be read by its number from any namespace. */
    {SCMP_SYS(keyctl), .error = ENOSYS},
    {SCMP_SYS(add_key), .error = ENOSYS},
    {SCMP_SYS(request_key), .error = ENOSYS},
    /* These type into the terminal, and the caller's shell would obey. */
    {SCMP_SYS(ioctl), EIO, 1, TIOCSTI},
    {SCMP_SYS(ioctl), EIO, 1, TIOCLINUX},
    /* A virtual machine's sockets reach its host from any network namespace. */
    {SCMP_SYS(socket), EAFNOSUPPORT, 0, AF_VSOCK},
    /* A ring makes sockets where no filter sees it. */
    {SCMP_SYS(io_uring_setup), .error = ENOSYS},
    /* A handle opens a file without its path, and so without its cover. */
    {SCMP_SYS(open_by_handle_at), .error = ENOSYS},
    /* The kernel's log holds what processes outside have done. */
    {SCMP_SYS(syslog), .error = EPERM},
};

static void release(scmp_filter_ctx *filter)
{
    seccomp_release(*filter);
}

/* A call of an architecture that the filter does not know kills the process. */
static int add_32_bit_calls(scmp_filter_ctx filter)
{
    switch (seccomp_arch_native()) {
    case SCMP_ARCH_X86_64:
        return seccomp_arch_add(filter, SCMP_ARCH_X86);
    case SCMP_ARCH_AARCH64:
        return seccomp_arch_add(filter, SCMP_ARCH_ARM);
    default:
        return 0;
    }
}

static int add_renames(scmp_filter_ctx filter)
{
    static const int calls[] = {SCMP_SYS(rename), SCMP_SYS(renameat), SCMP_SYS(renameat2)};
    int err = 0;
    for (size_t i = 0; !err && i < ARRAY_SIZE(calls); i++)
        err = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, calls[i], 0);
    return err;
}

int sandbox_filter_install(int *listener)
{
    _cleanup_(release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (!filter)
        return -ENOMEM;
    /* Some kernels would otherwise turn off speculation, and slow the command down. */
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    int err = add_32_bit_calls(filter);
    for (size_t i = 0; !err && i < ARRAY_SIZE(refusals); i++) {
        /* The kernel ignores the upper half of these arguments, so the test must too. */
        struct scmp_arg_cmp test = {refusals[i].argument, SCMP_CMP_MASKED_EQ, UINT32_MAX,
                                    refusals[i].value};
        err = seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(refusals[i].error), refusals[i].call,
                                     refusals[i].value ? 1 : 0, &test);
    }
    err = err ?: (listener ? add_renames(filter) : 0) ?: seccomp_load(filter);
    if (!err && listener)
        *listener = seccomp_notify_fd(filter);
    return err;
}
