/* Writing and sending. */
#include <fcntl.h>

#include "preload/library/observe.h"
#include "preload/library/wrap.h"

/* Reports a vector, makes the call, and yields its result. */
#define WRITING(fd, vector, count, address, address_len, call)           \
    ({                                                                   \
        struct writing writing_;                                         \
        write_begin(&writing_, fd, vector, count, address, address_len); \
        write_end(&writing_, call);                                      \
    })

WRAP(ssize_t, write, int fd, const void *bytes, size_t len)
{
    struct iovec vector = {(void *)bytes, len};
    return WRITING(fd, &vector, 1, NULL, 0, NEXT(write)(fd, bytes, len));
}
ALIAS(__write, write);

WRAP(ssize_t, pwrite, int fd, const void *bytes, size_t len, off_t offset)
{
    struct iovec vector = {(void *)bytes, len};
    return WRITING(fd, &vector, 1, NULL, 0, NEXT(pwrite)(fd, bytes, len, offset));
}
ALIAS(pwrite64, pwrite);
ALIAS(__pwrite64, pwrite);

WRAP(ssize_t, writev, int fd, const struct iovec *vector, int count)
{
    return WRITING(fd, vector, count, NULL, 0, NEXT(writev)(fd, vector, count));
}

WRAP(ssize_t, pwritev, int fd, const struct iovec *vector, int count, off_t offset)
{
    return WRITING(fd, vector, count, NULL, 0, NEXT(pwritev)(fd, vector, count, offset));
}
ALIAS(pwritev64, pwritev);

WRAP(ssize_t, pwritev2, int fd, const struct iovec *vector, int count, off_t offset, int flags)
{
    return WRITING(fd, vector, count, NULL, 0, NEXT(pwritev2)(fd, vector, count, offset, flags));
}
ALIAS(pwritev64v2, pwritev2);

static bool is_read_only(int fd)
{
    KEEP_ERRNO;
    return (sys(fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

/* On the reading end of a pipe, vmsplice() is a read. */
WRAP(ssize_t, vmsplice, int fd, const struct iovec *vector, size_t count, unsigned flags)
{
    if (watching() && is_read_only(fd))
        return observe_read(fd, vector, count, CURRENT_OFFSET,
                            NEXT(vmsplice)(fd, vector, count, flags));
    return WRITING(fd, vector, count, NULL, 0, NEXT(vmsplice)(fd, vector, count, flags));
}

WRAP(ssize_t, send, int fd, const void *bytes, size_t len, int flags)
{
    struct iovec vector = {(void *)bytes, len};
    return WRITING(fd, &vector, 1, NULL, 0, NEXT(send)(fd, bytes, len, flags));
}
ALIAS(__send, send);

WRAP(ssize_t, sendto, int fd, const void *bytes, size_t len, int flags,
     const struct sockaddr *address, socklen_t address_len)
{
    struct iovec vector = {(void *)bytes, len};
    return WRITING(fd, &vector, 1, address, address_len,
                   NEXT(sendto)(fd, bytes, len, flags, address, address_len));
}

WRAP(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags)
{
    if (!message)
        return NEXT(sendmsg)(fd, message, flags);
    return WRITING(fd, message->msg_iov, message->msg_iovlen, message->msg_name,
                   message->msg_namelen, NEXT(sendmsg)(fd, message, flags));
}

/* Each message is reported before the call. One result then takes back all that were not sent. */
WRAP(int, sendmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    struct writing last = {0};
    size_t unsent = 0;
    for (size_t i = 0; messages && i < MIN(count, IOV_MAX); i++) {
        const struct msghdr *message = &messages[i].msg_hdr;
        struct writing writing;
        write_end_batch(&last, 0, false);
        write_begin(&writing, fd, message->msg_iov, message->msg_iovlen, message->msg_name,
                    message->msg_namelen);
        if (!writing.active)
            continue;
        write_report_rest(&writing);
        unsent += writing.rest.skip;
        last = writing;
    }
    int result = NEXT(sendmmsg)(fd, messages, count, flags);
    for (int i = 0; messages && i < result; i++)
        unsent -= MIN(unsent, messages[i].msg_len);
    write_end_batch(&last, unsent, result < 0);
    return result;
}
