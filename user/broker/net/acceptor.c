#include "broker/net/acceptor.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"

#define BATCH_MAX 32

static int accept_client(struct acceptor *acceptor, int listener, bool has_room)
{
    struct socket_address client = SOCKET_ADDRESS_EMPTY;
    int socket = accept4(listener, &client.any, &client.len, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0)
        return -errno;
    acceptor->handle(acceptor, socket, &client, has_room);
    return 0;
}

static void keep_spare(struct acceptor *acceptor, int socket)
{
    if (acceptor->spare < 0)
        acceptor->spare = fcntl(socket, F_DUPFD_CLOEXEC, 0);
}

void acceptor_accept(int listener, _unused_ short what, void *context)
{
    struct acceptor *acceptor = context;
    int err = 0;
    for (int count = 0; count < BATCH_MAX && !err; count++) {
        keep_spare(acceptor, listener);
        err = accept_client(acceptor, listener, true);
        if (err == -EMFILE || err == -ENFILE) {
            close(take_fd(acceptor->spare));
            err = accept_client(acceptor, listener, false);
            keep_spare(acceptor, listener);
        }
    }
}
