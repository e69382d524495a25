#include "system/listen.h"

#include <netdb.h>
#include <unistd.h>

#include "base/host.h"
#include "base/log.h"
#include "base/text.h"

static int listen_on(const struct addrinfo *address)
{
    _cleanup_close_ int fd =
        socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return take_fd(fd);
}

int tcp_listen(int *out, const char *option, const char *address)
{
    _cleanup_free_ char *whole = xformat("%s%s", *address == ':' ? "0.0.0.0" : "", address);
    uint16_t port = 0;
    _cleanup_free_ char *host = host_split(whole, &port);
    if (!host || !port)
        return log_error(EINVAL, "%s %s: expected ADDR:PORT, such as 127.0.0.1:8080", option,
                         address);

    /*
     * Only an address is accepted. A name would need a DNS lookup, and this runs in the privileged
     * process, which does not talk to the network.
     */
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    _cleanup_free_ char *service = xformat("%u", port);
    if (getaddrinfo(text_equal(host, "localhost") ? "127.0.0.1" : host, service, &hints, &found))
        return log_error(EINVAL, "%s %s: %s is no IP address", option, address, host);
    int fd = listen_on(found);
    freeaddrinfo(found);
    if (fd < 0)
        return log_errno(fd, "%s: cannot listen on %s", option, address);
    *out = fd;
    return 0;
}
