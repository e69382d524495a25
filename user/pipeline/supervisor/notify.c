#include "pipeline/supervisor/notify.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

void notify_send(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t len = path ? strlen(path) : 0;
    if (!len || len >= sizeof(address.sun_path))
        return;
    memcpy(address.sun_path, path, len);
    if (path[0] == '@')
        address.sun_path[0] = '\0';

    _cleanup_close_ int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
                         offsetof(struct sockaddr_un, sun_path) + len) < 0)
        log_line(LOG_LEVEL_DEBUG, errno, "cannot notify the service manager");
}

/* Returns 0 if there is no watchdog, or it is another process's. */
static uint64_t watchdog_timeout(void)
{
    const char *owner = getenv("WATCHDOG_PID");
    if (owner && strtol(owner, NULL, 10) != getpid())
        return 0;
    return strtoull(getenv("WATCHDOG_USEC") ?: "0", NULL, 10) * MICROSECOND;
}

void notify_alive(void)
{
    static uint64_t due;
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (now < due)
        return;
    uint64_t timeout = watchdog_timeout();
    due = timeout ? now + timeout / 3 : NEVER;
    if (timeout)
        notify_send("WATCHDOG=1");
}
