#include "broker/net/network.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/log.h"
#include "broker/net/addresses.h"
#include "broker/net/interfaces.h"
#include "broker/net/steering.h"

/*
 * These indexes are clear of the devices that tunnel drivers add to each namespace. If the two were
 * equal, the kernel would take up to a second to start the link.
 */
#define SANDBOX_LINK 100
#define GATEWAY_LINK 101

/* Without nftables each port needs a listener. These are taken, besides those that were named. */
static const uint16_t usual_ports[] = {22,   80,   443,  587,  1433, 3000, 3306,  5000, 5432,
                                       6379, 6443, 8000, 8080, 8443, 9000, 11434, 27017};

static int enter_namespace(struct link_side *side)
{
    int err = link_side_enter(side);
    return err ? log_errno(err, "cannot make a network namespace") : 0;
}

/* The network works without any of these settings, so a read-only /proc/sys is no error. */
static void tune(const char *setting, const char *value)
{
    _cleanup_free_ char *path = xformat("/proc/sys/net/%s", setting);
    _cleanup_close_ int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, value, strlen(value)) < 0)
        log_line(LOG_LEVEL_DEBUG, errno, "cannot set %s in the sandbox", path);
}

static int set_option(int fd, int level, int option, int value)
{
    return setsockopt(fd, level, option, &value, sizeof(value)) ? -errno : 0;
}

static int ask_for_destination(int fd, int family)
{
    return family == AF_INET6 ? set_option(fd, SOL_IPV6, IPV6_RECVPKTINFO, true)
                              : set_option(fd, SOL_IP, IP_PKTINFO, true);
}

/* An accepted socket inherits TCP_NODELAY. */
static int set_options(int fd, int family, int type)
{
    int err = set_option(fd, SOL_IP, IP_TRANSPARENT, true);
    if (family == AF_INET6)
        err = err ?: set_option(fd, SOL_IPV6, IPV6_V6ONLY, false);
    if (type == SOCK_STREAM)
        return err ?: set_option(fd, SOL_TCP, TCP_NODELAY, true);
    return err ?: ask_for_destination(fd, family);
}

static int add_socket(fd_list *sockets, int type, const struct address *address, uint16_t port)
{
    struct socket_address local = socket_address_make(address, port);
    _cleanup_close_ int fd = socket(local.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int err = fd < 0 ? -errno : set_options(fd, local.any.sa_family, type);
    if (err)
        return err;
    if (bind(fd, &local.any, local.len) || (type == SOCK_STREAM && listen(fd, INT_MAX)))
        return -errno;
    *array_push(sockets) = take_fd(fd);
    return 0;
}

/* An IPv6 socket takes IPv4 as well. */
static int add_wildcard_socket(fd_list *sockets, int type, uint16_t port)
{
    struct address any_v6 = {0}, any_v4 = address_constant("0.0.0.0");
    int err = add_socket(sockets, type, &any_v6, port);
    return err == -EAFNOSUPPORT ? add_socket(sockets, type, &any_v4, port) : err;
}

static bool parse_endpoint(const char *endpoint, struct address *address, uint16_t *port)
{
    _cleanup_free_ char *host = host_split(endpoint, port);
    return host && address_parse(address, host);
}

/* A port that comes twice is in use the second time, which does no harm. */
static void listen_on_each_port(const struct strings *endpoints, fd_list *sockets)
{
    for (size_t i = 0; i < ARRAY_SIZE(usual_ports); i++)
        add_wildcard_socket(sockets, SOCK_STREAM, usual_ports[i]);
    array_each(endpoint, endpoints) {
        struct address address;
        uint16_t port;
        if (parse_endpoint(*endpoint, &address, &port))
            add_wildcard_socket(sockets, SOCK_STREAM, port);
    }
}

/* The kernel itself refuses a datagram. A raw socket gets a copy, so that it can be reported. */
static void watch_datagrams(fd_list *sockets, int family)
{
    _cleanup_close_ int fd = socket(family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_UDP);
    if (fd >= 0 && !ask_for_destination(fd, family))
        *array_push(sockets) = take_fd(fd);
}

/* One listener serves DNS and all other ports. The gateway tells them apart by getsockname(). */
static int open_gateway(const struct strings *endpoints, fd_list *sockets)
{
    /* UDP to any other port, such as QUIC's, must be refused at once, however often it is tried. */
    tune("ipv4/icmp_ratemask", "0");
    tune("ipv6/icmp/ratelimit", "0");
    watch_datagrams(sockets, AF_INET);
    watch_datagrams(sockets, AF_INET6);
    int err = add_wildcard_socket(sockets, SOCK_DGRAM, DNS_SERVER_PORT);
    err = err ?: add_wildcard_socket(sockets, SOCK_STREAM, DNS_SERVER_PORT);
    if (err)
        return log_errno(err, "cannot listen in the sandbox's network");

    err = steer_connections(DNS_SERVER_PORT);
    if (err) {
        log_line(LOG_LEVEL_WARNING, -err,
                 "the sandbox reaches only the usual ports, and those named as in --allow "
                 "HOST:PORT, because nftables with nft_tproxy is not available");
        listen_on_each_port(endpoints, sockets);
    }
    return 0;
}

static int assign_addresses(const struct link_side *gateway, const char *gateway_text,
                            const struct link_side *sandbox, const char *sandbox_text)
{
    struct address gateway_address = address_constant(gateway_text);
    struct address sandbox_address = address_constant(sandbox_text);
    int err = link_side_add_address(gateway, &gateway_address);
    err = err ?: link_side_claim_addresses(gateway, &sandbox_address);
    err = err ?: link_side_add_address(sandbox, &sandbox_address);
    return err ?: link_side_add_default_route(sandbox, &gateway_address);
}

static int join(const struct link_side *gateway, const struct link_side *sandbox)
{
    int err = link_sides_join(gateway, sandbox);
    if (err == -EOPNOTSUPP)
        return log_error(err, "the sandbox's network needs the kernel's veth driver: load it with "
                              "`sudo modprobe veth`");
    err = err ?: assign_addresses(gateway, GATEWAY_V4, sandbox, SANDBOX_V4);
    if (err)
        return log_errno(err, "cannot link the sandbox to the broker");

    /* Names get IPv4 addresses, so only an IPv6 address that the command spells out needs this. */
    err = assign_addresses(gateway, GATEWAY_V6, sandbox, SANDBOX_V6);
    if (err)
        log_line(LOG_LEVEL_DEBUG, -err, "the sandbox has no IPv6");
    return 0;
}

static int open_loopback(const struct strings *endpoints, fd_list *sockets)
{
    array_each(endpoint, endpoints) {
        struct address address;
        uint16_t port;
        if (!parse_endpoint(*endpoint, &address, &port) || !address_is_loopback(&address))
            continue;
        int err = add_socket(sockets, SOCK_STREAM, &address, port);
        /* On a machine with no resolv.conf to cover, resolvers ask the loopback. */
        if (!err && port == DNS_SERVER_PORT)
            err = add_socket(sockets, SOCK_DGRAM, &address, port);
        if (err && address_is_v4(&address))
            return log_errno(err, "cannot listen on %s in the sandbox", *endpoint);
    }
    return 0;
}

int network_build(const struct strings *endpoints, fd_list *sockets)
{
    _cleanup_(link_side_close) struct link_side gateway = {GATEWAY_LINK, -1, -1};
    _cleanup_(link_side_close) struct link_side sandbox = {SANDBOX_LINK, -1, -1};
    int err = enter_namespace(&gateway) ?: open_gateway(endpoints, sockets);
    err = err ?: enter_namespace(&sandbox) ?: join(&gateway, &sandbox);
    if (err)
        return err;

    /* The command has no capability over its network, even as root. */
    tune("ipv4/ip_unprivileged_port_start", "0");
    return open_loopback(endpoints, sockets);
}
