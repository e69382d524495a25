/* Writes netlink requests, and waits for the kernel's answer. Nothing here logs. */
#pragma once

#include <linux/netlink.h>

#include "base/buffer.h"

/* One or more messages, which are sent together. A zeroed request is empty. */
struct netlink_request {
    struct buffer bytes;
    size_t message;  /* where the last message starts */
    unsigned awaits; /* how many of the messages asked for an acknowledgement */
};

#define NETLINK_CREATE (NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL)

/* The socket belongs to the caller's present network namespace. Returns it, or -errno. */
int netlink_open(int protocol, uint32_t groups);

/* Starts a message. The header is that of its type, such as a struct ifinfomsg. */
void netlink_begin(struct netlink_request *request, uint16_t type, uint16_t flags,
                   const void *header, size_t len);
void netlink_add(struct netlink_request *request, uint16_t type, const void *data, size_t len);
void netlink_add_text(struct netlink_request *request, uint16_t type, const char *text);
void netlink_add_u32(struct netlink_request *request, uint16_t type, uint32_t value);
/* Starts an attribute that holds the header, if any, and all that is added until its end. */
size_t netlink_nest(struct netlink_request *request, uint16_t type, const void *header, size_t len);
void netlink_end_nest(struct netlink_request *request, size_t nest);

/* Sends the request and frees it. Returns the first error that the kernel reports. */
int netlink_commit(int socket, struct netlink_request *request);

/* Reads messages until one is_awaited(). Returns -EAGAIN after some seconds of silence. */
int netlink_await(int socket, bool (*is_awaited)(const struct nlmsghdr *message, void *context),
                  void *context);
