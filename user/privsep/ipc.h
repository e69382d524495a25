/*
 * Messages between credtrace's own processes, over SOCK_SEQPACKET sockets. The sender may have been
 * taken over by what it parsed, so a receiver checks every field that it uses. Nothing here logs.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

#define IPC_DATA_MAX ((size_t)64 << 20)

struct ipc_message {
    uint32_t type;
    int32_t result; /* of a reply: 0 or more, or -errno */
    uint64_t numbers[4];
    int fd; /* an open file that travels with the message, or 0 */
    struct buffer data;
};

/* Makes two connected sockets. */
int ipc_pair(int *one, int *other);
/* Waits for room, unless the socket is non-blocking. The message still owns its fd and data. */
int ipc_send(int socket, const struct ipc_message *message);
/* Returns -EPIPE once the other end is closed, and -EPROTO for a malformed message. */
int ipc_receive(int socket, struct ipc_message *message);
/* For a message that owns its fd and data, as a received one does. */
void ipc_message_free(struct ipc_message *message);

/* Data that is borrowed, for a message that is sent and not freed. */
static inline struct buffer ipc_bytes(const void *bytes, size_t len)
{
    return (struct buffer){.data = (char *)bytes, .len = len};
}

static inline struct buffer ipc_text(const char *text)
{
    return ipc_bytes(text, __builtin_strlen(text));
}

/* Zeroed memory that a process shares with those that it forks. It lasts until ipc_unshare(). */
void *ipc_share(size_t size) __attribute__((returns_nonnull));
void ipc_unshare(void *memory, size_t size);

/* A list of strings travels as data, each with its NUL. */
void ipc_add_string(struct ipc_message *message, const char *text);
void ipc_add_strings(struct ipc_message *message, const struct strings *texts);
void ipc_get_strings(const struct ipc_message *message, struct strings *out);
