#include "output/helper/forwarder.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define CONNECT_TIMEOUT (5 * SECOND)
#define RETRY_FIRST (100 * MILLISECOND)
#define RETRY_DOUBLINGS 4
#define SETTLE_TIME SECOND
/* At the end: how long to wait for the server to close its side, once everything is sent. */
#define CLOSE_TIME (500 * MILLISECOND)
/* A connection is given up when the server has acknowledged nothing for this long. */
#define SILENCE_MAX_MS 30000

void forwarder_init(struct forwarder *forwarder, const struct link *link)
{
    *forwarder = (struct forwarder){.link = link, .fd = -1, .done = !link->spool};
}

static bool is_tcp(const struct forwarder *forwarder)
{
    return forwarder->link->syslog.transport == SYSLOG_TCP;
}

static uint64_t undelivered(const struct forwarder *forwarder)
{
    return spool_count_from(forwarder->link->spool, spool_head(forwarder->link->spool));
}

static void disconnect(struct forwarder *forwarder, int error)
{
    close_fd(&forwarder->fd);
    buffer_truncate(&forwarder->frame, 0);
    /* Once the watch has ended, each of the server's addresses gets one last attempt. */
    forwarder->done = forwarder->finishing && ++forwarder->last_attempts >= forwarder->addresses;
    forwarder->connected = forwarder->closing = false;
    forwarder->deadline =
        forwarder->finishing
            ? 0
            : clock_deadline(RETRY_FIRST << MIN(forwarder->attempts, RETRY_DOUBLINGS));
    forwarder->attempts++;
    if (forwarder->attempts >= forwarder->addresses && undelivered(forwarder))
        forwarder->link->status->error = error;
}

/* If the server's name has several addresses, each attempt uses the next one. */
static int begin_connecting(struct forwarder *forwarder)
{
    struct addrinfo *all, hints = {.ai_socktype = is_tcp(forwarder) ? SOCK_STREAM : SOCK_DGRAM};
    char port[8];
    snprintf(port, sizeof(port), "%u", forwarder->link->syslog.port);
    if (getaddrinfo(forwarder->link->syslog.host, port, &hints, &all))
        return -ENXIO;

    const struct addrinfo *to = all;
    for (forwarder->addresses = 1; to->ai_next; to = to->ai_next)
        forwarder->addresses++;
    to = all;
    for (unsigned skip = forwarder->attempts % forwarder->addresses; skip; skip--)
        to = to->ai_next;
    forwarder->fd = socket(to->ai_family, to->ai_socktype | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int err =
        forwarder->fd < 0 || connect(forwarder->fd, to->ai_addr, to->ai_addrlen) < 0 ? -errno : 0;
    freeaddrinfo(all);

    setsockopt(forwarder->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SILENCE_MAX_MS}, sizeof(int));
    forwarder->deadline = clock_deadline(CONNECT_TIMEOUT);
    return err == -EINPROGRESS ? 0 : err;
}

static int socket_error(int fd)
{
    int error = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
    return -error;
}

static int connect_step(struct forwarder *forwarder)
{
    bool late = clock_read(CLOCK_MONOTONIC) >= forwarder->deadline;
    if (forwarder->fd < 0)
        return late ? begin_connecting(forwarder) : 0;
    if (poll(&(struct pollfd){.fd = forwarder->fd, .events = POLLOUT}, 1, 0) <= 0)
        return late ? -ETIMEDOUT : 0;
    int err = socket_error(forwarder->fd);
    if (err)
        return err;

    forwarder->connected = true;
    forwarder->deadline = NEVER;
    forwarder->next = spool_head(forwarder->link->spool);
    forwarder->written = (struct progress){forwarder->next, 0};
    return 0;
}

/* Over TCP each message comes after its length, as in RFC 6587. */
static bool load_frame(struct forwarder *forwarder)
{
    struct spool *spool = forwarder->link->spool;
    _cleanup_(buffer_free) struct buffer message = {0};
    if (!spool_count_from(spool, forwarder->next))
        return false;
    if (spool_read(spool, &forwarder->next, &message)) {
        forwarder->link->status->lost += spool_cut(spool, forwarder->next);
        return false;
    }
    if (is_tcp(forwarder))
        buffer_format(&forwarder->frame, "%zu ", message.len);
    buffer_add(&forwarder->frame, message.data, message.len);
    return true;
}

static int write_frames(struct forwarder *forwarder)
{
    struct buffer *frame = &forwarder->frame;
    while (frame->len || load_frame(forwarder)) {
        ssize_t sent = send(forwarder->fd, frame->data, frame->len, MSG_NOSIGNAL);
        if (sent < 0)
            return errno == EAGAIN ? 0 : -errno;
        buffer_drop_front(frame, sent);
        forwarder->written.bytes += sent;
        if (!frame->len)
            forwarder->written.cursor = forwarder->next;
    }
    return 0;
}

static bool is_acknowledged(const struct forwarder *forwarder, const struct progress *progress)
{
    int in_flight = 0;
    return ioctl(forwarder->fd, SIOCOUTQ, &in_flight) == 0 &&
           progress->bytes + in_flight <= forwarder->written.bytes;
}

/*
 * Removes messages from the spool once they have settled: the server's kernel has acknowledged
 * them, and the connection has lasted for a while since they were written.
 */
static void settle(struct forwarder *forwarder)
{
    struct spool *spool = forwarder->link->spool;
    if (clock_read(CLOCK_MONOTONIC) >= forwarder->deadline) {
        if (!is_acknowledged(forwarder, &forwarder->settling)) {
            forwarder->deadline = clock_deadline(SETTLE_TIME);
            return;
        }
        spool_release(spool, forwarder->settling.cursor);
        forwarder->deadline = NEVER;
        forwarder->attempts = 0;
        forwarder->link->status->error = 0;
    }
    if (forwarder->deadline == NEVER &&
        forwarder->written.cursor.number != spool_head(spool).number) {
        forwarder->settling = forwarder->written;
        forwarder->deadline = clock_deadline(is_tcp(forwarder) ? SETTLE_TIME : SETTLE_TIME / 10);
    }
}

/* A syslog server sends no replies, so any bytes are discarded. Returns 1 once it has closed. */
static int read_reply(const struct forwarder *forwarder)
{
    char ignored[4096];
    ssize_t got = recv(forwarder->fd, ignored, sizeof(ignored), 0);
    if (got < 0)
        return errno == EAGAIN ? 0 : -errno;
    return !got && is_tcp(forwarder);
}

/* Waits after shutdown() for the server to close too, which shows that it has read everything. */
static int close_step(struct forwarder *forwarder)
{
    int closed = read_reply(forwarder);
    if (closed < 0)
        return closed;
    if (!closed && clock_read(CLOCK_MONOTONIC) < forwarder->deadline)
        return 0;

    forwarder_stop(forwarder);
    forwarder->done = !undelivered(forwarder);
    forwarder->deadline = clock_deadline(CLOSE_TIME);
    return closed && !forwarder->done ? -ECONNRESET : 0;
}

static int send_step(struct forwarder *forwarder)
{
    int closed = read_reply(forwarder);
    int err = closed > 0 ? -ECONNRESET : closed ?: write_frames(forwarder);
    if (err)
        return err;
    settle(forwarder);

    if (forwarder->finishing && !forwarder->frame.len) {
        forwarder->closing = true;
        forwarder->deadline = clock_deadline(is_tcp(forwarder) ? CLOSE_TIME : 0);
        if (is_tcp(forwarder))
            shutdown(forwarder->fd, SHUT_WR);
    }
    return 0;
}

void forwarder_step(struct forwarder *forwarder)
{
    forwarder->done = forwarder->done || (forwarder->finishing && !undelivered(forwarder));
    if (forwarder->done)
        return;

    int err = 0;
    if (forwarder->closing)
        err = close_step(forwarder);
    else if (forwarder->connected)
        err = send_step(forwarder);
    else if (undelivered(forwarder))
        err = connect_step(forwarder);
    if (err)
        disconnect(forwarder, -err);
}

uint64_t forwarder_wants(const struct forwarder *forwarder, struct pollfd *wanted)
{
    *wanted = (struct pollfd){.fd = -1};
    if (forwarder->done || (forwarder->fd < 0 && !undelivered(forwarder)))
        return NEVER;

    bool writing = !forwarder->connected || forwarder->frame.len ||
                   spool_count_from(forwarder->link->spool, forwarder->next) ||
                   (forwarder->finishing && !forwarder->closing);
    *wanted = (struct pollfd){.fd = forwarder->fd, .events = POLLIN | (writing ? POLLOUT : 0)};
    return forwarder->deadline;
}

void forwarder_finish(struct forwarder *forwarder)
{
    forwarder->finishing = true;
    if (forwarder->fd < 0)
        forwarder->deadline = 0;
}

void forwarder_stop(struct forwarder *forwarder)
{
    /* After shutdown() the FIN counts as a byte in flight, so it has to be acknowledged too. */
    if (forwarder->connected && is_acknowledged(forwarder, &forwarder->written))
        spool_release(forwarder->link->spool, forwarder->written.cursor);
}
