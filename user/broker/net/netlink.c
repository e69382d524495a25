#include "broker/net/netlink.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

#define SILENCE_SECONDS 5
#define DATAGRAM_MAX 8192

int netlink_open(int protocol, uint32_t groups)
{
    struct sockaddr_nl local = {.nl_family = AF_NETLINK, .nl_groups = groups};
    struct timeval patience = {.tv_sec = SILENCE_SECONDS};
    _cleanup_close_ int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
    if (fd < 0 || bind(fd, (struct sockaddr *)&local, sizeof(local)) ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
        return -errno;
    return take_fd(fd);
}

/* Adds padded bytes to the last message. */
static void append(struct netlink_request *request, const void *data, size_t len)
{
    static const char padding[NLMSG_ALIGNTO];
    if (!len)
        return;
    buffer_add(&request->bytes, data, len);
    buffer_add(&request->bytes, padding, NLMSG_ALIGN(len) - len);
    uint32_t total = request->bytes.len - request->message;
    memcpy(request->bytes.data + request->message, &total, sizeof(total));
}

void netlink_begin(struct netlink_request *request, uint16_t type, uint16_t flags,
                   const void *header, size_t len)
{
    struct nlmsghdr message = {.nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST | flags};
    request->message = request->bytes.len;
    request->awaits += (flags & NLM_F_ACK) != 0;
    append(request, &message, sizeof(message));
    append(request, header, len);
}

void netlink_add(struct netlink_request *request, uint16_t type, const void *data, size_t len)
{
    struct nlattr attribute = {.nla_len = sizeof(attribute) + len, .nla_type = type};
    append(request, &attribute, sizeof(attribute));
    append(request, data, len);
}

void netlink_add_text(struct netlink_request *request, uint16_t type, const char *text)
{
    netlink_add(request, type, text, strlen(text) + 1);
}

void netlink_add_u32(struct netlink_request *request, uint16_t type, uint32_t value)
{
    netlink_add(request, type, &value, sizeof(value));
}

size_t netlink_nest(struct netlink_request *request, uint16_t type, const void *header, size_t len)
{
    size_t nest = request->bytes.len;
    netlink_add(request, type | NLA_F_NESTED, header, len);
    return nest;
}

void netlink_end_nest(struct netlink_request *request, size_t nest)
{
    uint16_t len = request->bytes.len - nest;
    memcpy(request->bytes.data + nest, &len, sizeof(len));
}

int netlink_await(int socket, bool (*is_awaited)(const struct nlmsghdr *message, void *context),
                  void *context)
{
    for (;;) {
        _Alignas(struct nlmsghdr) char datagram[DATAGRAM_MAX];
        ssize_t len = recv(socket, datagram, sizeof(datagram), 0);
        if (len < 0 && errno != EINTR)
            return -errno;
        for (struct nlmsghdr *message = (void *)datagram; NLMSG_OK(message, len);
             message = NLMSG_NEXT(message, len)) {
            if (is_awaited(message, context))
                return 0;
        }
    }
}

struct acknowledgements {
    unsigned missing;
    int error;
};

static bool is_last_acknowledgement(const struct nlmsghdr *message, void *context)
{
    struct acknowledgements *acknowledgements = context;
    if (message->nlmsg_type != NLMSG_ERROR)
        return false;
    acknowledgements->error = ((const struct nlmsgerr *)NLMSG_DATA(message))->error;
    return acknowledgements->error || !--acknowledgements->missing;
}

int netlink_commit(int socket, struct netlink_request *request)
{
    struct acknowledgements acknowledgements = {.missing = request->awaits};
    int err = send(socket, request->bytes.data, request->bytes.len, 0) < 0 ? -errno : 0;
    buffer_free(&request->bytes);
    *request = (struct netlink_request){0};
    err = err ?: netlink_await(socket, is_last_acknowledgement, &acknowledgements);
    return err ?: acknowledgements.error;
}
