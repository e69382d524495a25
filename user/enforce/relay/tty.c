#include "enforce/relay/tty.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/proc.h"

/*
 * Tells a shell from a full-screen program: a shell with job control ignores SIGTSTP, while such a
 * program handles it or stops.
 */
static bool is_interactive_shell(pid_t pid)
{
    _cleanup_free_ char *ignored = proc_status(pid, "SigIgn");
    return ignored && strtoull(ignored, NULL, 16) >> (SIGTSTP - 1) & 1;
}

/*
 * Non-canonical mode suggests a full-screen program. A shell's line editor uses that mode too, and
 * is excluded so that an alert does not wait behind a prompt.
 */
bool tty_is_taken(int fd)
{
    struct termios modes;
    if (tcgetattr(fd, &modes) || modes.c_lflag & ICANON)
        return false;
    pid_t foreground = tcgetpgrp(fd);
    return foreground > 0 && (foreground == getpgrp() || !is_interactive_shell(foreground));
}

static bool is_in_foreground(int fd)
{
    return tcgetpgrp(fd) == getpgrp();
}

bool tty_is_ours(void)
{
    return is_in_foreground(STDIN_FILENO) && is_in_foreground(STDOUT_FILENO) &&
           is_in_foreground(STDERR_FILENO);
}

int tty_open_pty(int model, bool interactive, int *master, int *slave)
{
    struct termios modes;
    *master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (*master < 0 || unlockpt(*master) || tcgetattr(model, &modes))
        return -errno;
    if (!interactive)
        modes.c_oflag &= ~OPOST;
    *slave = ioctl(*master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (*slave < 0 || tcsetattr(*slave, TCSANOW, &modes))
        return -errno;
    tty_copy_size(model, *master);
    return 0;
}

void tty_copy_size(int model, int master)
{
    struct winsize size;
    if (ioctl(model, TIOCGWINSZ, &size) == 0)
        ioctl(master, TIOCSWINSZ, &size);
}

bool tty_pass_keys(const struct termios *original, int master)
{
    struct termios inner, current, wanted = *original;
    bool newlines =
        tcgetattr(master, &inner) == 0 && inner.c_oflag & OPOST && inner.c_oflag & ONLCR;
    cfmakeraw(&wanted);
    wanted.c_oflag = newlines ? OPOST | ONLCR : 0;
    if (is_in_foreground(STDIN_FILENO) && tcgetattr(STDIN_FILENO, &current) == 0 &&
        (current.c_lflag != wanted.c_lflag || current.c_oflag != wanted.c_oflag))
        tcsetattr(STDIN_FILENO, TCSANOW, &wanted);
    return newlines;
}

void tty_restore(const struct termios *original)
{
    if (is_in_foreground(STDIN_FILENO))
        tcsetattr(STDIN_FILENO, TCSANOW, original);
}
