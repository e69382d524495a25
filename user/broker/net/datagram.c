#include "broker/net/datagram.h"

static struct msghdr describe(struct gateway_datagram *datagram, struct iovec *data)
{
    return (struct msghdr){
        .msg_name = &datagram->sender.any,
        .msg_namelen = datagram->sender.len,
        .msg_iov = data,
        .msg_iovlen = 1,
        .msg_control = datagram->control,
        .msg_controllen = datagram->control_len,
    };
}

bool datagram_receive(struct gateway_datagram *datagram, int socket)
{
    datagram->sender = SOCKET_ADDRESS_EMPTY;
    datagram->control_len = sizeof(datagram->control);
    struct iovec data = {datagram->bytes, sizeof(datagram->bytes)};
    struct msghdr message = describe(datagram, &data);
    ssize_t len = recvmsg(socket, &message, 0);
    datagram->sender.len = message.msg_namelen;
    datagram->control_len = message.msg_controllen;
    datagram->len = MAX(len, 0);
    return len >= 0;
}

struct address datagram_destination(const struct gateway_datagram *datagram)
{
    struct address address = {0};
    const char *info = datagram->control + CMSG_LEN(0);
    if (datagram->control_len && datagram->sender.any.sa_family == AF_INET)
        address = address_from_v4(info + offsetof(struct in_pktinfo, ipi_addr));
    else if (datagram->control_len)
        memcpy(address.bytes, info + offsetof(struct in6_pktinfo, ipi6_addr), sizeof(address));
    return address;
}

/* The control message that named the destination chooses the source when it is sent back. */
void datagram_answer(struct gateway_datagram *datagram, int socket, struct slice answer)
{
    struct iovec data = {(char *)answer.data, answer.len};
    struct msghdr message = describe(datagram, &data);
    sendmsg(socket, &message, 0);
}
