#include "broker/net/interfaces.h"

#include <linux/if.h>
#include <linux/if_ether.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "broker/net/addresses.h"
#include "broker/net/netlink.h"

#define LINK_NAME "eth0"
#define LINK_MTU 65520
#define PREFIX_V4 30
#define PREFIX_V6 126
#define TABLE_NAME "broker"
#define CHAIN_NAME "arriving"

/*
 * Both ends have one hardware address and no ARP. An end then sends each frame to its own address,
 * which the other end accepts, and no packet waits for a neighbour to be discovered.
 */
static const struct ifinfomsg link_end = {
    .ifi_index = INTERFACE_LINK,
    .ifi_flags = IFF_NOARP,
    .ifi_change = IFF_NOARP,
};

static void describe_link_end(struct netlink_request *request)
{
    static const uint8_t hardware_address[ETH_ALEN] = {0x02, 'c', 'r', 'e', 'd', 0x01};
    netlink_add_text(request, IFLA_IFNAME, LINK_NAME);
    netlink_add(request, IFLA_ADDRESS, hardware_address, sizeof(hardware_address));
    netlink_add_u32(request, IFLA_MTU, LINK_MTU);
    /* With more queues than one, the driver waits for RCU while it drops the rest. */
    netlink_add_u32(request, IFLA_NUM_TX_QUEUES, 1);
    netlink_add_u32(request, IFLA_NUM_RX_QUEUES, 1);
}

int interface_add_link(int routes, pid_t other_end)
{
    struct netlink_request request = {0};
    netlink_begin(&request, RTM_NEWLINK, NETLINK_CREATE, &link_end, sizeof(link_end));
    describe_link_end(&request);
    size_t info = netlink_nest(&request, IFLA_LINKINFO, NULL, 0);
    netlink_add_text(&request, IFLA_INFO_KIND, "veth");
    size_t data = netlink_nest(&request, IFLA_INFO_DATA, NULL, 0);
    size_t peer = netlink_nest(&request, VETH_INFO_PEER, &link_end, sizeof(link_end));
    describe_link_end(&request);
    netlink_add_u32(&request, IFLA_NET_NS_PID, other_end);
    netlink_end_nest(&request, peer);
    netlink_end_nest(&request, data);
    netlink_end_nest(&request, info);
    return netlink_commit(routes, &request);
}

int interface_set_up(int routes, int interface)
{
    struct ifinfomsg header = {.ifi_index = interface, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    struct netlink_request request = {0};
    netlink_begin(&request, RTM_SETLINK, NLM_F_ACK, &header, sizeof(header));
    return netlink_commit(routes, &request);
}

static bool says_link_runs(const struct nlmsghdr *message, _unused_ void *context)
{
    const struct ifinfomsg *link = NLMSG_DATA(message);
    unsigned wanted = IFF_RUNNING | IFF_LOWER_UP;
    return message->nlmsg_type == RTM_NEWLINK && link->ifi_index == INTERFACE_LINK &&
           (link->ifi_flags & wanted) == wanted;
}

int interface_await_link(int events)
{
    return netlink_await(events, says_link_runs, NULL);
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

int interface_add_address(int routes, const struct address *address)
{
    struct ifaddrmsg header = {
        .ifa_family = family_of(address),
        .ifa_prefixlen = address_is_v4(address) ? PREFIX_V4 : PREFIX_V6,
        .ifa_flags = IFA_F_NODAD,
        .ifa_index = INTERFACE_LINK,
    };
    struct netlink_request request = {0};
    netlink_begin(&request, RTM_NEWADDR, NETLINK_CREATE, &header, sizeof(header));
    add_address(&request, IFA_LOCAL, address);
    return netlink_commit(routes, &request);
}

static void begin_route(struct netlink_request *request, struct rtmsg route, int interface)
{
    route.rtm_protocol = RTPROT_STATIC;
    netlink_begin(request, RTM_NEWROUTE, NETLINK_CREATE, &route, sizeof(route));
    netlink_add_u32(request, RTA_OIF, interface);
}

int interface_add_default_route(int routes, const struct address *gateway)
{
    struct rtmsg route = {
        .rtm_family = family_of(gateway),
        .rtm_table = RT_TABLE_MAIN,
        .rtm_type = RTN_UNICAST,
    };
    struct netlink_request request = {0};
    begin_route(&request, route, INTERFACE_LINK);
    add_address(&request, RTA_GATEWAY, gateway);
    return netlink_commit(routes, &request);
}

int interface_claim_addresses(int routes, const struct address *peer)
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
    begin_route(&request, everything, INTERFACE_LOOPBACK);
    begin_route(&request, exception, INTERFACE_LINK);
    add_address(&request, RTA_DST, peer);
    return netlink_commit(routes, &request);
}

static void mark_batch(struct netlink_request *request, uint16_t type)
{
    struct nfgenmsg header = {.res_id = htons(NFNL_SUBSYS_NFTABLES)};
    netlink_begin(request, type, 0, &header, sizeof(header));
}

static void begin_nft(struct netlink_request *request, uint16_t type)
{
    struct nfgenmsg header = {.nfgen_family = NFPROTO_INET};
    netlink_begin(request, NFNL_SUBSYS_NFTABLES << 8 | type, NETLINK_CREATE, &header,
                  sizeof(header));
}

static void add_chain(struct netlink_request *request)
{
    begin_nft(request, NFT_MSG_NEWCHAIN);
    netlink_add_text(request, NFTA_CHAIN_TABLE, TABLE_NAME);
    netlink_add_text(request, NFTA_CHAIN_NAME, CHAIN_NAME);
    size_t hook = netlink_nest(request, NFTA_CHAIN_HOOK, NULL, 0);
    netlink_add_u32(request, NFTA_HOOK_HOOKNUM, htonl(NF_INET_PRE_ROUTING));
    netlink_add_u32(request, NFTA_HOOK_PRIORITY, 0);
    netlink_end_nest(request, hook);
}

static void load_port(struct netlink_request *request, uint16_t port)
{
    uint16_t value = htons(port);
    netlink_add_u32(request, NFTA_IMMEDIATE_DREG, htonl(NFT_REG_1));
    size_t data = netlink_nest(request, NFTA_IMMEDIATE_DATA, NULL, 0);
    netlink_add(request, NFTA_DATA_VALUE, &value, sizeof(value));
    netlink_end_nest(request, data);
}

static void steer_to_loaded_port(struct netlink_request *request, _unused_ uint16_t port)
{
    netlink_add_u32(request, NFTA_TPROXY_FAMILY, htonl(NFPROTO_UNSPEC));
    netlink_add_u32(request, NFTA_TPROXY_REG_PORT, htonl(NFT_REG_1));
}

static void add_expression(struct netlink_request *request, const char *name,
                           void (*describe)(struct netlink_request *request, uint16_t port),
                           uint16_t port)
{
    size_t element = netlink_nest(request, NFTA_LIST_ELEM, NULL, 0);
    netlink_add_text(request, NFTA_EXPR_NAME, name);
    size_t data = netlink_nest(request, NFTA_EXPR_DATA, NULL, 0);
    describe(request, port);
    netlink_end_nest(request, data);
    netlink_end_nest(request, element);
}

/* "tproxy to :PORT". It does nothing to UDP, since no UDP socket has that port. */
static void add_rule(struct netlink_request *request, uint16_t port)
{
    begin_nft(request, NFT_MSG_NEWRULE);
    netlink_add_text(request, NFTA_RULE_TABLE, TABLE_NAME);
    netlink_add_text(request, NFTA_RULE_CHAIN, CHAIN_NAME);
    size_t expressions = netlink_nest(request, NFTA_RULE_EXPRESSIONS, NULL, 0);
    add_expression(request, "immediate", load_port, port);
    add_expression(request, "tproxy", steer_to_loaded_port, port);
    netlink_end_nest(request, expressions);
}

int interface_claim_ports(uint16_t port)
{
    _cleanup_close_ int netfilter = netlink_open(NETLINK_NETFILTER, 0);
    if (netfilter < 0)
        return netfilter;

    struct netlink_request request = {0};
    mark_batch(&request, NFNL_MSG_BATCH_BEGIN);
    begin_nft(&request, NFT_MSG_NEWTABLE);
    netlink_add_text(&request, NFTA_TABLE_NAME, TABLE_NAME);
    add_chain(&request);
    add_rule(&request, port);
    mark_batch(&request, NFNL_MSG_BATCH_END);
    return netlink_commit(netfilter, &request);
}
