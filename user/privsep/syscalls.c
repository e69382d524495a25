#include "privsep/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* With a mask, the rule holds only for calls where (argument & mask) == value. */
struct syscall_rule {
    const char *name;
    int error; /* the call fails with this errno; 0 allows it */
    unsigned argument;
    uint64_t mask;
    uint64_t value;
};

/* clang-format off */
#define ALLOW(call) {.name = #call}
#define ALLOW_BITS(call, index, bits, wanted) {#call, 0, index, bits, wanted}
#define ALLOW_IF(call, index, wanted) ALLOW_BITS(call, index, UINT32_MAX, wanted)
#define REFUSE(call, number) {.name = #call, .error = (number)}
#define END {0}

/* glibc 2.42 uses these in place of TCGETS and TCSETS. Their header clashes with libc's own. */
#define TCGETS2_NUMBER 0x802c542a
#define TCSETS2_NUMBER 0x402c542b

/* Memory, time, and descriptors that are open already. */
static const struct syscall_rule common_rules[] = {
    ALLOW(brk), ALLOW(munmap), ALLOW(mremap), ALLOW(madvise), ALLOW(futex), ALLOW(sched_yield),
    ALLOW(clock_gettime), ALLOW(gettimeofday), ALLOW(time), ALLOW(clock_nanosleep),
    ALLOW(nanosleep), ALLOW(getrandom), ALLOW(sysinfo), ALLOW(getpid), ALLOW(gettid),
    ALLOW(getuid), ALLOW(geteuid), ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn),
    ALLOW(sigaltstack), ALLOW(restart_syscall), ALLOW(exit), ALLOW(exit_group), ALLOW(read),
    ALLOW(pread64), ALLOW(write), ALLOW(writev), ALLOW(lseek), ALLOW(close), ALLOW(fstat),
    ALLOW(newfstatat), ALLOW(poll), ALLOW(ppoll), ALLOW(sendmsg), ALLOW(recvmsg),
    ALLOW_IF(fcntl, 1, F_GETFD), ALLOW_IF(fcntl, 1, F_SETFD), ALLOW_IF(fcntl, 1, F_GETFL),
    ALLOW_IF(fcntl, 1, F_SETFL), ALLOW_IF(fcntl, 1, F_DUPFD_CLOEXEC),
    ALLOW_IF(prctl, 0, PR_GET_SECCOMP), END,
};

static const struct syscall_rule inspector_rules[] = {
    ALLOW_BITS(mmap, 2, PROT_EXEC, 0), ALLOW_BITS(mprotect, 2, PROT_EXEC, 0),
    REFUSE(open, EACCES), REFUSE(openat, EACCES), END,
};

static const struct syscall_rule analyser_rules[] = {
    /* PCRE2 compiles token shapes to machine code. */
    ALLOW(mmap), ALLOW(mprotect), ALLOW(mlock), ALLOW(mlock2), ALLOW(munlock), ALLOW(memfd_create),
    ALLOW(getrlimit), ALLOW_BITS(prlimit64, 2, UINT64_MAX, 0),
    /* Threads write the outputs. A filter cannot read clone3()'s flags, so libc must use clone(). */
    ALLOW_BITS(clone, 0, CLONE_THREAD, CLONE_THREAD), REFUSE(clone3, ENOSYS),
    ALLOW(set_robust_list), ALLOW(rseq), ALLOW(sched_getaffinity),
    /* Files that the supervisor has opened. libc opens some of its own, and can do without. */
    ALLOW(statx), ALLOW(readlink), ALLOW(readlinkat), ALLOW(pwrite64), ALLOW(ftruncate),
    ALLOW(fallocate), ALLOW(dup2), ALLOW(dup3), REFUSE(open, EACCES), REFUSE(openat, EACCES),
    /* The control socket, the preload sensor's sockets, and the relay. */
    ALLOW(accept4), ALLOW(getsockopt), ALLOW(setsockopt), ALLOW(shutdown), ALLOW(sendto),
    ALLOW(recvfrom), ALLOW(recvmmsg), ALLOW_BITS(socketpair, 1, 0xff, SOCK_STREAM),
    /* A terminal's modes, but never TIOCSTI, which would type into the user's shell. */
    ALLOW_IF(ioctl, 1, TCGETS), ALLOW_IF(ioctl, 1, TCSETS), ALLOW_IF(ioctl, 1, TCGETS2_NUMBER),
    ALLOW_IF(ioctl, 1, TCSETS2_NUMBER), ALLOW_IF(ioctl, 1, TIOCGPGRP), ALLOW_IF(ioctl, 1, TIOCOUTQ),
    ALLOW(getpgrp), ALLOW(getpgid),
    /* The maps and the one program that it holds descriptors of. */
    ALLOW_IF(bpf, 0, BPF_MAP_LOOKUP_ELEM), ALLOW_IF(bpf, 0, BPF_MAP_UPDATE_ELEM),
    ALLOW_IF(bpf, 0, BPF_MAP_DELETE_ELEM), ALLOW_IF(bpf, 0, BPF_MAP_GET_NEXT_KEY),
    ALLOW_IF(bpf, 0, BPF_MAP_LOOKUP_BATCH), ALLOW_IF(bpf, 0, BPF_PROG_TEST_RUN),
    ALLOW_IF(bpf, 0, BPF_OBJ_GET_INFO_BY_FD),
    ALLOW(epoll_create1), ALLOW(epoll_ctl), /* libbpf, to map another ring */
    /* Signal 0 only asks whether a process exists. */
    ALLOW_IF(kill, 1, 0), ALLOW(uname), ALLOW_IF(prctl, 0, PR_SET_DUMPABLE), END,
};

static const struct syscall_rule output_helper_rules[] = {
    ALLOW(socket), ALLOW(connect), ALLOW(accept4), ALLOW(getsockopt), ALLOW(setsockopt),
    ALLOW(getsockname), ALLOW(shutdown), ALLOW(sendto), ALLOW(recvfrom),
    ALLOW_IF(ioctl, 1, TIOCOUTQ),
    /* The spool. */
    ALLOW(pwrite64), ALLOW(ftruncate), ALLOW(fdatasync),
    /* To look up the server's name, libc reads its configuration and loads modules. */
    ALLOW_BITS(openat, 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY), ALLOW(mmap), ALLOW(mprotect),
    ALLOW(statx), ALLOW(uname), ALLOW(bind), ALLOW(sendmmsg), ALLOW_IF(ioctl, 1, FIONREAD), END,
};

static const struct syscall_rule proxy_rules[] = {
    ALLOW(mmap), ALLOW(mprotect), ALLOW(mlock), ALLOW(mlock2), ALLOW(munlock), ALLOW(memfd_create),
    ALLOW(getrlimit), ALLOW_BITS(prlimit64, 2, UINT64_MAX, 0),
    /* libevent. */
    ALLOW(epoll_create1), ALLOW(epoll_ctl), ALLOW(epoll_wait), ALLOW(epoll_pwait), ALLOW(pipe2),
    ALLOW(getgid), ALLOW(getegid), ALLOW(clock_getres), ALLOW(readv),
    /* The internet, and none of the machine's Unix sockets. */
    ALLOW_IF(socket, 0, AF_INET), ALLOW_IF(socket, 0, AF_INET6), ALLOW(connect), ALLOW(accept4),
    ALLOW(getsockopt), ALLOW(setsockopt), ALLOW(getsockname), ALLOW(getpeername), ALLOW(shutdown),
    ALLOW(sendto), ALLOW(recvfrom), ALLOW_IF(ioctl, 1, FIONREAD), ALLOW_IF(ioctl, 1, TIOCOUTQ),
    /* The journal of leases, which the supervisor has opened. */
    ALLOW(pwrite64), ALLOW(ftruncate), ALLOW(fdatasync),
    /* The resolver's settings, and trusted certificates. */
    ALLOW_BITS(openat, 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY), ALLOW(statx), ALLOW(uname), END,
};
/* clang-format on */

/*
 * A call that failed unnoticed could make a verdict wrong, so it ends the analyser or the
 * inspector, and the verdict says so. What a name service module or OpenSSL calls is not known, so
 * in the other processes it only fails.
 */
static const struct {
    const struct syscall_rule *rules;
    uint32_t otherwise;
} filters[] = {
    [CONFINE_ANALYSER] = {analyser_rules, SCMP_ACT_TRAP},
    [CONFINE_INSPECTOR] = {inspector_rules, SCMP_ACT_TRAP},
    [CONFINE_OUTPUT_HELPER] = {output_helper_rules, SCMP_ACT_ERRNO(EPERM)},
    [CONFINE_PROXY] = {proxy_rules, SCMP_ACT_ERRNO(EPERM)},
};

static void end_on_forbidden_call(_unused_ int number, siginfo_t *cause, _unused_ void *context)
{
    char line[96];
    int len = snprintf(line, sizeof(line), "credtrace: its seccomp filter forbids system call %d\n",
                       cause->si_syscall);
    _unused_ ssize_t written = write(STDERR_FILENO, line, len);
    _exit(128 + SIGSYS);
}

static void release_filter(scmp_filter_ctx *filter)
{
    seccomp_release(*filter);
}

/* libseccomp passes over a call that this architecture lacks, such as open() on arm64. */
static int add_rules(scmp_filter_ctx filter, const struct syscall_rule *rules)
{
    int err = 0;
    for (const struct syscall_rule *rule = rules; !err && rule->name; rule++) {
        struct scmp_arg_cmp test = {rule->argument, SCMP_CMP_MASKED_EQ, rule->mask, rule->value};
        uint32_t action = rule->error ? SCMP_ACT_ERRNO(rule->error) : SCMP_ACT_ALLOW;
        err = seccomp_rule_add_array(filter, action, seccomp_syscall_resolve_name(rule->name),
                                     rule->mask ? 1 : 0, &test);
    }
    return err;
}

int syscalls_restrict(enum confinement confinement)
{
    _cleanup_(release_filter) scmp_filter_ctx filter = seccomp_init(filters[confinement].otherwise);
    if (!filter)
        return -ENOMEM;
    struct sigaction trap = {.sa_sigaction = end_on_forbidden_call, .sa_flags = SA_SIGINFO};
    sigaction(SIGSYS, &trap, NULL);

    /* abort() signals the process itself. */
    const struct syscall_rule own_rules[] = {ALLOW_IF(tgkill, 0, getpid()), END};
    int err = add_rules(filter, common_rules) ?: add_rules(filter, own_rules);
    err = err ?: add_rules(filter, filters[confinement].rules) ?: seccomp_load(filter);
    return err ?: prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER ? 0 : -EPERM;
}
