#include "broker/net/interfaces.h"

#include <errno.h>
#include <linux/if.h>
#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <sched.h>
#include <unistd.h>

#include "broker/net/addresses.h"
#include "broker/net/netlink.h"

#define LOOPBACK_INDEX 1
#define LINK_NAME "eth0"
#define LINK_MTU 65520
#define PREFIX_V4 30
#define PREFIX_V6 126

static int set_up(const struct link_side *side, int index)
{
    struct ifinfomsg header = {.ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    struct netlink_request request = {0};
    netlink_begin(&request, RTM_SETLINK, NLM_F_ACK, &header, sizeof(header));
    return netlink_commit(side->routes, &request);
}

int link_side_enter(struct link_side *side)
{
    if (unshare(CLONE_NEWNET))
        return -errno;
    side->routes = netlink_open(NETLINK_ROUTE, 0);
    side->events = netlink_open(NETLINK_ROUTE, RTMGRP_LINK);
    return MIN(MIN(side->routes, side->events), 0) ?: set_up(side, LOOPBACK_INDEX);
}

void link_side_close(struct link_side *side)
{
    close_fd(&side->routes);
    close_fd(&side->events);
}

/*
 * Both devices have one hardware address and no ARP. A device then sends each frame to its own
 * address, which the other accepts, and no packet waits for a neighbour to be discovered.
 */
static struct ifinfomsg device_header(const struct link_side *side)
{
    return (struct ifinfomsg){
        .ifi_index = side->link,
        .ifi_flags = IFF_NOARP,
        .ifi_change = IFF_NOARP,
    };
}

static void describe_device(struct netlink_request *request)
{
    static const uint8_t hardware_address[ETH_ALEN] = {0x02, 'c', 'r', 'e', 'd', 0x01};
    netlink_add_text(request, IFLA_IFNAME, LINK_NAME);
    netlink_add(request, IFLA_ADDRESS, hardware_address, sizeof(hardware_address));
    netlink_add_u32(request, IFLA_MTU, LINK_MTU);
    /* Otherwise the driver makes a queue for each processor, and then drops all but one. */
    netlink_add_u32(request, IFLA_NUM_TX_QUEUES, 1);
    netlink_add_u32(request, IFLA_NUM_RX_QUEUES, 1);
}

static int add_devices(const struct link_side *first, const struct link_side *second)
{
    struct ifinfomsg first_header = device_header(first), second_header = device_header(second);
    struct netlink_request request = {0};
    netlink_begin(&request, RTM_NEWLINK, NETLINK_CREATE, &first_header, sizeof(first_header));
    describe_device(&request);
    size_t info = netlink_nest(&request, IFLA_LINKINFO, NULL, 0);
    netlink_add_text(&request, IFLA_INFO_KIND, "veth");
    size_t data = netlink_nest(&request, IFLA_INFO_DATA, NULL, 0);
    size_t peer = netlink_nest(&request, VETH_INFO_PEER, &second_header, sizeof(second_header));
    describe_device(&request);
    netlink_add_u32(&request, IFLA_NET_NS_PID, gettid());
    netlink_end_nest(&request, peer);
    netlink_end_nest(&request, data);
    netlink_end_nest(&request, info);
    return netlink_commit(first->routes, &request);
}

static bool says_link_runs(const struct nlmsghdr *message, void *index)
{
    const struct ifinfomsg *link = NLMSG_DATA(message);
    unsigned wanted = IFF_RUNNING | IFF_LOWER_UP;
    return message->nlmsg_type == RTM_NEWLINK && link->ifi_index == *(int *)index &&
           (link->ifi_flags & wanted) == wanted;
}

/* The kernel starts a device some time after it has a carrier, and drops packets until then. */
static int await_link(const struct link_side *side)
{
    return netlink_await(side->events, says_link_runs, &(int){side->link});
}

int link_sides_join(const struct link_side *first, const struct link_side *second)
{
    int err = add_devices(first, second);
    err = err ?: set_up(first, first->link) ?: set_up(second, second->link);
    return err ?: await_link(first) ?: await_link(second);
}

static uint8_t family_of(const struct address *address)
{
    return address_is_v4(address) ? AF_INET : AF_INET6;
}

static void add_address(struct netlink_request *request, uint16_t type,
                        const struct address *address)
{
    if (address_is_v4(address))
        netlink_add(request, type, address_v4_bytes(address), sizeof(struct in_addr));
    else
        netlink_add(request, type, address->bytes, sizeof(address->bytes));
}

int link_side_add_address(const struct link_side *side, const struct address *address)
{
    struct ifaddrmsg header = {
        .ifa_family = family_of(address),
        .ifa_prefixlen = address_is_v4(address) ? PREFIX_V4 : PREFIX_V6,
        .ifa_flags = IFA_F_NODAD,
        .ifa_index = side->link,
    };
    struct netlink_request request = {0};
    netlink_begin(&request, RTM_NEWADDR, NETLINK_CREATE, &header, sizeof(header));
    add_address(&request, IFA_LOCAL, address);
    return netlink_commit(side->routes, &request);
}

static void begin_route(struct netlink_request *request, struct rtmsg route, int interface)
{
    route.rtm_protocol = RTPROT_STATIC;
    netlink_begin(request, RTM_NEWROUTE, NETLINK_CREATE, &route, sizeof(route));
    netlink_add_u32(request, RTA_OIF, interface);
}

int link_side_add_default_route(const struct link_side *side, const struct address *gateway)
{
    struct rtmsg route = {
        .rtm_family = family_of(gateway),
        .rtm_table = RT_TABLE_MAIN,
        .rtm_type = RTN_UNICAST,
    };
    struct netlink_request request = {0};
    begin_route(&request, route, side->link);
    add_address(&request, RTA_GATEWAY, gateway);
    return netlink_commit(side->routes, &request);
}

int link_side_claim_addresses(const struct link_side *side, const struct address *peer)
{
    struct rtmsg everything = {
        .rtm_family = family_of(peer),
        .rtm_table = RT_TABLE_LOCAL,
        .rtm_scope = RT_SCOPE_HOST,
        .rtm_type = RTN_LOCAL,
    };
    /* The local table is asked first, so the exception must be in it too. */
    struct rtmsg exception = {
        .rtm_family = family_of(peer),
        .rtm_dst_len = address_is_v4(peer) ? 32 : 128,
        .rtm_table = RT_TABLE_LOCAL,
        .rtm_scope = RT_SCOPE_LINK,
        .rtm_type = RTN_UNICAST,
    };
    struct netlink_request request = {0};
    begin_route(&request, everything, LOOPBACK_INDEX);
    begin_route(&request, exception, side->link);
    add_address(&request, RTA_DST, peer);
    return netlink_commit(side->routes, &request);
}
