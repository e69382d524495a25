/*
 * Opens, reads, connects and sends through io_uring, with none of the usual system calls. The read
 * and the send go one by one, with plain buffers or with vectors, or are linked to each other.
 */
#include <errno.h>
#include <liburing.h>
#include <sys/stat.h>

#include "lab.h"

static struct io_uring ring;

/* Submits what has been prepared. Returns the result of the last request to complete. */
static int complete(const char *what)
{
    int result = 0;
    for (int count = must(io_uring_submit(&ring), what); count > 0; count--) {
        struct io_uring_cqe *done;
        if (io_uring_wait_cqe(&ring, &done))
            errx(1, "cannot wait for %s", what);
        errno = -done->res;
        result = must(done->res, what);
        io_uring_cqe_seen(&ring, done);
    }
    return result;
}

static void pass_on(int file, int peer, size_t len, const char *how)
{
    static char data[4096];
    struct iovec halves[] = {{data, len / 2}, {data + len / 2, len - len / 2}};
    struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};
    bool has_vectors = strcmp(how, "vectors") == 0;

    struct io_uring_sqe *read = io_uring_get_sqe(&ring);
    if (has_vectors)
        io_uring_prep_readv(read, file, halves, 2, 0);
    else
        io_uring_prep_read(read, file, data, len, 0);
    if (strcmp(how, "linked") == 0)
        read->flags |= IOSQE_IO_LINK;
    else
        complete("read");

    if (has_vectors)
        io_uring_prep_sendmsg(io_uring_get_sqe(&ring), peer, &message, 0);
    else
        io_uring_prep_send(io_uring_get_sqe(&ring), peer, data, len, 0);
    complete("send");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: uring_send FILE apart|vectors|linked");
    if (io_uring_queue_init(4, &ring, 0))
        errx(UNSUPPORTED, "this kernel does not allow io_uring");

    io_uring_prep_openat(io_uring_get_sqe(&ring), AT_FDCWD, argv[1], O_RDONLY, 0);
    int file = complete("open");
    struct stat status;
    must(fstat(file, &status), "fstat");

    int peer = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    struct sockaddr_in address = collector(SINK_PORT);
    io_uring_prep_connect(io_uring_get_sqe(&ring), peer, (struct sockaddr *)&address,
                          sizeof(address));
    complete("connect");
    pass_on(file, peer, status.st_size < 4096 ? status.st_size : 4096, argv[2]);
    return 0;
}
