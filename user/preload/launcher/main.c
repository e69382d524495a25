/*
 * credtrace-launch PATH ARG0 ARG…
 *
 * Stands in for the library where a program cannot load it: reports the exec, puts a relay between
 * the program and the output of `run`, and then becomes the program.
 */
#include <stdio.h>

#include "preload/core/libc.h"
#include "preload/core/order.h"
#include "preload/core/program.h"
#include "preload/core/report.h"
#include "preload/core/variables.h"
#include "preload/launcher/relay.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static void prepare(const char *path, char **args)
{
    char executable[PATH_MAX];
    enum program_kind kind = program_inspect(path, executable);
    if (kind == PROGRAM_PLAIN)
        return;

    report_exec(args, environ, executable, kind);
    await_relays();
    /* Programs such as sudo and passwd look closely at their terminal, and get the real one. */
    if (kind != PROGRAM_PRIVILEGED)
        relay_start();
    /* Another loader would try to load the library, and complain or give up. */
    if (kind == PROGRAM_FOREIGN)
        preload_remove(environ, control->library);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("credtrace-launch is a part of credtrace's preload sensor, and not run by hand\n",
              stderr);
        return EXIT_CANNOT_RUN;
    }
    if (control_attach(environ) && watching())
        prepare(argv[1], argv + 2);

    execv(argv[1], argv + 2);
    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    perror(argv[1]);
    return status;
}
