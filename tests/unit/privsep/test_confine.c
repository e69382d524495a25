/* What each confined process can and cannot do. Every attempt is made in a child of its own. */
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/landlock.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "privsep/confine.h"
#include "privsep/readable.h"

enum attempt_outcome {
    WORKS,
    FAILS,
    KILLED = 128 + SIGSYS,
};

static long read_a_file(void)
{
    return open("/dev/null", O_RDONLY);
}

static long write_a_file(void)
{
    return open("/dev/null", O_WRONLY);
}

static long make_a_socket(void)
{
    return socket(AF_INET, SOCK_STREAM, 0);
}

static long make_a_unix_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM, 0);
}

static long start_a_process(void)
{
    long pid = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (!pid)
        _exit(0);
    return pid;
}

static long run_a_program(void)
{
    return execve("/bin/true", (char *[]){(char[]){"true"}, NULL}, (char *[]){NULL});
}

static long signal_a_process(void)
{
    return kill(getpid(), SIGCONT);
}

static long be_traced(void)
{
    return ptrace(PTRACE_TRACEME, 0, 0, 0);
}

/* These two would fail with EBADF or EINVAL if the filter let them through. */
static long type_on_a_terminal(void)
{
    return ioctl(-1, TIOCSTI, "x") < 0 && errno == EPERM ? -1 : 0;
}

static long load_bpf(void)
{
    return syscall(SYS_bpf, BPF_PROG_LOAD, NULL, 0) < 0 && errno == EPERM ? -1 : 0;
}

static long allocate(void)
{
    free(xalloc(1 << 24));
    return 0;
}

static int outcome_of(enum confinement confinement, long (*attempt)(void))
{
    pid_t pid = fork();
    if (!pid) {
        close(STDERR_FILENO);
        if (confine_process(confinement, "confined"))
            _exit(2);
        _exit(attempt() < 0 ? FAILS : WORKS);
    }
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void each_filter_allows_only_its_own_work(_unused_ void **state)
{
    static const struct {
        long (*attempt)(void);
        enum attempt_outcome analyser, inspector, output_helper, proxy;
    } cases[] = {
        {allocate, WORKS, WORKS, WORKS, WORKS},
        {read_a_file, FAILS, FAILS, WORKS, WORKS},
        {write_a_file, FAILS, FAILS, FAILS, FAILS},
        {make_a_socket, KILLED, KILLED, WORKS, WORKS},
        {make_a_unix_socket, KILLED, KILLED, WORKS, FAILS},
        {start_a_process, KILLED, KILLED, FAILS, FAILS},
        {run_a_program, KILLED, KILLED, FAILS, FAILS},
        {signal_a_process, KILLED, KILLED, FAILS, FAILS},
        {be_traced, KILLED, KILLED, FAILS, FAILS},
        {type_on_a_terminal, KILLED, KILLED, FAILS, FAILS},
        {load_bpf, KILLED, KILLED, FAILS, FAILS},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(outcome_of(CONFINE_ANALYSER, cases[i].attempt), cases[i].analyser);
        assert_int_equal(outcome_of(CONFINE_INSPECTOR, cases[i].attempt), cases[i].inspector);
        assert_int_equal(outcome_of(CONFINE_OUTPUT_HELPER, cases[i].attempt),
                         cases[i].output_helper);
        assert_int_equal(outcome_of(CONFINE_PROXY, cases[i].attempt), cases[i].proxy);
    }
}

static void only_the_listed_folders_can_be_read(_unused_ void **state)
{
    if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0) {
        print_message("SKIPPED: this kernel has no Landlock\n");
        skip();
    }
    pid_t pid = fork();
    if (!pid) {
        int err = readable_restrict((const char *[]){"/no-such-folder", "/dev", NULL});
        bool holds = read_a_file() >= 0 && write_a_file() < 0 && open("/bin/sh", O_RDONLY) < 0;
        _exit(!err && holds ? WORKS : FAILS);
    }
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_filter_allows_only_its_own_work),
        cmocka_unit_test(only_the_listed_folders_can_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
