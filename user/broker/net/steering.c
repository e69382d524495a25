#include "broker/net/steering.h"

#include <netinet/in.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include "broker/net/netlink.h"

#define TABLE_NAME "broker"
#define CHAIN_NAME "arriving"

struct expression_nests {
    size_t element;
    size_t data;
};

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

static struct expression_nests begin_expression(struct netlink_request *request, const char *name)
{
    size_t element = netlink_nest(request, NFTA_LIST_ELEM, NULL, 0);
    netlink_add_text(request, NFTA_EXPR_NAME, name);
    return (struct expression_nests){element, netlink_nest(request, NFTA_EXPR_DATA, NULL, 0)};
}

static void end_expression(struct netlink_request *request, struct expression_nests nests)
{
    netlink_end_nest(request, nests.data);
    netlink_end_nest(request, nests.element);
}

static void add_constant(struct netlink_request *request, uint16_t type, const void *value,
                         size_t len)
{
    size_t nest = netlink_nest(request, type, NULL, 0);
    netlink_add(request, NFTA_DATA_VALUE, value, len);
    netlink_end_nest(request, nest);
}

/* "meta l4proto tcp" */
static void match_tcp(struct netlink_request *request)
{
    struct expression_nests load = begin_expression(request, "meta");
    netlink_add_u32(request, NFTA_META_KEY, htonl(NFT_META_L4PROTO));
    netlink_add_u32(request, NFTA_META_DREG, htonl(NFT_REG_1));
    end_expression(request, load);

    struct expression_nests compare = begin_expression(request, "cmp");
    netlink_add_u32(request, NFTA_CMP_SREG, htonl(NFT_REG_1));
    netlink_add_u32(request, NFTA_CMP_OP, htonl(NFT_CMP_EQ));
    add_constant(request, NFTA_CMP_DATA, &(uint8_t){IPPROTO_TCP}, sizeof(uint8_t));
    end_expression(request, compare);
}

/* "tproxy to :PORT" */
static void steer_to_port(struct netlink_request *request, uint16_t port)
{
    struct expression_nests load = begin_expression(request, "immediate");
    netlink_add_u32(request, NFTA_IMMEDIATE_DREG, htonl(NFT_REG_1));
    add_constant(request, NFTA_IMMEDIATE_DATA, &(uint16_t){htons(port)}, sizeof(port));
    end_expression(request, load);

    struct expression_nests steer = begin_expression(request, "tproxy");
    netlink_add_u32(request, NFTA_TPROXY_FAMILY, htonl(NFPROTO_UNSPEC));
    netlink_add_u32(request, NFTA_TPROXY_REG_PORT, htonl(NFT_REG_1));
    end_expression(request, steer);
}

static void add_rule(struct netlink_request *request, uint16_t port)
{
    begin_nft(request, NFT_MSG_NEWRULE);
    netlink_add_text(request, NFTA_RULE_TABLE, TABLE_NAME);
    netlink_add_text(request, NFTA_RULE_CHAIN, CHAIN_NAME);
    size_t expressions = netlink_nest(request, NFTA_RULE_EXPRESSIONS, NULL, 0);
    match_tcp(request);
    steer_to_port(request, port);
    netlink_end_nest(request, expressions);
}

int steer_connections(uint16_t port)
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
