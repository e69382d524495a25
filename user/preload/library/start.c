/* The library's start in a new program, and the program's end. */
#include <sys/auxv.h>

#include "preload/library/observe.h"
#include "preload/library/wrap.h"

static void report_exit(int code)
{
    KEEP_ERRNO;
    if (code && watching())
        report(&(struct preload_message){.type = MESSAGE_EXIT, .value = code & 0xff}, NULL, 0);
}

static void finish(int code, void *context _unused_)
{
    raw_calls_finish();
    report_exit(code);
}

WRAP(__attribute__((noreturn)) void, _exit, int code)
{
    report_exit(code);
    NEXT(_exit)(code);
    __builtin_unreachable();
}

WRAP(__attribute__((noreturn)) void, _Exit, int code)
{
    wrap__exit(code);
}

/* liburing makes its system calls inline. All that the library can see is that it is loaded. */
static void check_for_io_uring(void)
{
    if (symbol_next("io_uring_queue_init"))
        report(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_IO_URING}, NULL, 0);
}

/* With -z initfirst this runs before other constructors, so they are watched. environ is unset. */
static __attribute__((constructor)) void start(int count _unused_, char **args, char **environment)
{
    KEEP_ERRNO;
    sanitizer_restart(args, environment);
    if (!control_attach(environment))
        return;
    const char *program = (const char *)getauxval(AT_EXECFN);
    if (!watching() || (program && !strcmp(program, control->launcher))) {
        control = NULL;
        return;
    }

    char executable[PATH_MAX];
    link_target(executable, "/proc/self/exe");
    report_exec(args, environment, executable, PROGRAM_PLAIN);
    inputs_start(executable);
    environment_hide(environment);
    raw_calls_start(executable, args[0]);
    stdio_hook();
    tls_hook_executable();
    check_for_io_uring();
    on_exit(finish, NULL);
}
