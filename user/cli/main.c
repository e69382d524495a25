#include <fcntl.h>
#include <unistd.h>

#include "cli/command.h"
#include "inspect/inspector.h"
#include "output/helper.h"

/* A closed standard stream would hand its number to the next file opened. It stays closed across
 * exec, as the command of `run` would have found it. */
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
    plug_closed_streams();
    return command_main(argc, argv);
}
