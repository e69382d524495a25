#include "enforce/relay/pump.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"

#define CHUNK (64 << 10)
#define BACKGROUND_MS 50

struct pump {
    int from;
    int to;
};

static void pump_free(struct pump **pump)
{
    if (!*pump)
        return;
    close_fd(&(*pump)->to);
    close_fd(&(*pump)->from);
    free_pointer(pump);
}

/*
 * After a failed call: waits if the descriptor was only busy, and returns whether to try again. Any
 * process that shares a standard stream can make it non-blocking.
 */
static bool waited_for(int fd, short events)
{
    return errno == EINTR || (errno == EAGAIN && poll(&(struct pollfd){fd, events, 0}, 1, -1) > 0);
}

static bool write_whole(int fd, const char *data, size_t len)
{
    for (size_t at = 0; at < len;) {
        ssize_t written = write(fd, data + at, len - at);
        if (written < 0 && !waited_for(fd, POLLOUT))
            return false;
        at += MAX(written, 0);
    }
    return true;
}

/*
 * A background job that reads its terminal gets EIO. Pauses and returns true in that case, so that
 * keys are relayed again after `fg`.
 */
static bool waited_for_keys(int fd)
{
    pid_t foreground = errno == EIO ? tcgetpgrp(fd) : -1;
    return foreground > 0 && poll(NULL, 0, BACKGROUND_MS) == 0;
}

/*
 * From a socket, bytes are peeked at, and removed only once they are written. So lane_is_drained()
 * can tell from the socket's queue whether the reader has them.
 */
static bool copy_chunk(const struct pump *pump)
{
    char chunk[CHUNK];
    ssize_t len = recv(pump->from, chunk, sizeof(chunk), MSG_PEEK);
    bool peeked = len >= 0 || errno != ENOTSOCK;
    if (!peeked)
        len = read(pump->from, chunk, sizeof(chunk));
    if (len < 0)
        return waited_for(pump->from, POLLIN) || waited_for_keys(pump->from);
    return len && write_whole(pump->to, chunk, len) &&
           (!peeked || read(pump->from, chunk, len) == len);
}

static void *copy(void *argument)
{
    _cleanup_(pump_free) struct pump *pump = argument;
    while (copy_chunk(pump))
        ;
    return NULL;
}

int pump_start(int from, int to)
{
    struct pump *pump = xalloc(sizeof(*pump));
    *pump = (struct pump){fcntl(from, F_DUPFD_CLOEXEC, 0), fcntl(to, F_DUPFD_CLOEXEC, 0)};
    pthread_t thread = 0;
    int err = pump->from < 0 || pump->to < 0 ? errno : pthread_create(&thread, NULL, copy, pump);
    if (err) {
        pump_free(&pump);
        return log_errno(err, "cannot relay the command's streams");
    }
    pthread_detach(thread);
    return 0;
}
