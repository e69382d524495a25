/*
 * The entry point. The workers other than the analyser are this same program, executed again, so
 * main() first checks whether it is one of them.
 */
#include <fcntl.h>
#include <unistd.h>

#include "broker/proxy/proxy.h"
#include "broker/sandbox/sandbox.h"
#include "broker/source/process.h"
#include "cli/command.h"
#include "inspect/inspector.h"
#include "output/helper.h"

/*
 * Opens /dev/null on each standard stream that is closed. Otherwise the next file opened would get
 * that number, and messages would be written into it. With O_CLOEXEC, the command of `run` still
 * finds the stream closed.
 */
static void plug_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

int main(int argc, char **argv)
{
    inspector_serve_if_asked();
    helper_serve_if_asked();
    proxy_serve_if_asked();
    source_serve_if_asked();
    sandbox_init_serve_if_asked();
    plug_closed_streams();
    return command_main(argc, argv);
}
