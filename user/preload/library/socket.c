/* Where sockets lead. From this the collector works out which have both ends inside the watch. */
#include "preload/library/observe.h"
#include "preload/library/wrap.h"

#define UNIX (1U << CHANNEL_UNIX)
#define TCP (1U << CHANNEL_TCP)
#define UDP (1U << CHANNEL_UDP)

static void report_socket(struct preload_message *message, unsigned kinds, int fd,
                          const struct sockaddr *address, socklen_t len)
{
    KEEP_ERRNO;
    struct socket_names names;
    if (!watching())
        return;
    enum channel_kind kind = describe(&message->descriptor, &names, fd, address, len);
    if (kinds & 1U << kind)
        report(message, names.text, names.size);
}

WRAP(int, connect, int fd, const struct sockaddr *address, socklen_t len)
{
    /*
     * Reported ahead of the call too, since a server can accept and answer before connect()
     * returns.
     */
    report_socket(&(struct preload_message){.type = MESSAGE_CONNECTING}, UNIX | TCP, fd, address,
                  len);
    int result = NEXT(connect)(fd, address, len);
    struct preload_message message = {.type = MESSAGE_CONNECT};
    if (result && errno != EINPROGRESS)
        message.value = errno;
    report_socket(&message, UNIX | TCP | UDP, fd, address, len);
    return result;
}

WRAP(int, bind, int fd, const struct sockaddr *address, socklen_t len)
{
    int result = NEXT(bind)(fd, address, len);
    if (!result)
        report_socket(&(struct preload_message){.type = MESSAGE_BIND}, UNIX | UDP, fd, NULL, 0);
    return result;
}

WRAP(int, listen, int fd, int backlog)
{
    int result = NEXT(listen)(fd, backlog);
    if (!result)
        report_socket(&(struct preload_message){.type = MESSAGE_BIND}, TCP, fd, NULL, 0);
    return result;
}

static int accepted(int fd)
{
    if (fd >= 0)
        report_socket(&(struct preload_message){.type = MESSAGE_ACCEPT}, UNIX | TCP, fd, NULL, 0);
    return fd;
}

WRAP(int, accept, int fd, struct sockaddr *address, socklen_t *len)
{
    return accepted(NEXT(accept)(fd, address, len));
}

WRAP(int, accept4, int fd, struct sockaddr *address, socklen_t *len, int flags)
{
    return accepted(NEXT(accept4)(fd, address, len, flags));
}

WRAP(int, socketpair, int domain, int type, int protocol, int ends[2])
{
    int result = NEXT(socketpair)(domain, type, protocol, ends);
    if (result || !watching())
        return result;

    KEEP_ERRNO;
    struct descriptor other;
    describe_file(&other, ends[1], "");
    report_socket(&(struct preload_message){.type = MESSAGE_PAIR, .offset = other.id.inode}, UNIX,
                  ends[0], NULL, 0);
    return result;
}
