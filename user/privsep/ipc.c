#include "privsep/ipc.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* Longer data would not fit in a packet, and travels in a memory file. */
#define INLINE_MAX 8192

struct ipc_header {
    uint32_t type;
    int32_t result;
    uint64_t numbers[4];
    uint64_t len; /* of the data */
};

union ipc_control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

int ipc_pair(int *one, int *other)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return -errno;
    *one = ends[0];
    *other = ends[1];
    return 0;
}

static int send_packet(int socket, const struct ipc_message *message, size_t len, int fd)
{
    struct ipc_header header = {message->type, message->result, .len = message->data.len};
    memcpy(header.numbers, message->numbers, sizeof(header.numbers));
    struct iovec parts[] = {{&header, sizeof(header)}, {message->data.data, len}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
    union ipc_control control = {.space = {0}};
    if (fd > 0) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
        packet.msg_control = &control;
        packet.msg_controllen = sizeof(control);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int ipc_send(int socket, const struct ipc_message *message)
{
    const struct buffer *data = &message->data;
    if (data->len <= INLINE_MAX)
        return send_packet(socket, message, data->len, message->fd);
    if (data->len > IPC_DATA_MAX || message->fd > 0)
        return -EMSGSIZE;
    _cleanup_close_ int file = memfd_create("message", MFD_CLOEXEC);
    if (file < 0)
        return -errno;
    if (write(file, data->data, data->len) != (ssize_t)data->len)
        return -ENOMEM;
    return send_packet(socket, message, 0, file);
}

/* Unlike read(), pread() refuses a pipe or a socket, which could keep the receiver waiting. */
static int read_long_data(struct ipc_message *message, uint64_t len)
{
    _cleanup_close_ int file = message->fd > 0 ? message->fd : -1;
    message->fd = 0;
    if (len > IPC_DATA_MAX || file < 0)
        return -EPROTO;
    return pread(file, buffer_extend(&message->data, len), len, 0) == (ssize_t)len ? 0 : -EPROTO;
}

static int take_descriptor(const struct msghdr *packet)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(packet);
    int fd = 0;
    if (control && control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_RIGHTS &&
        control->cmsg_len == CMSG_LEN(sizeof(fd)))
        memcpy(&fd, CMSG_DATA(control), sizeof(fd));
    return fd;
}

int ipc_receive(int socket, struct ipc_message *message)
{
    struct ipc_header header;
    char bytes[INLINE_MAX];
    union ipc_control control;
    struct iovec parts[] = {{&header, sizeof(header)}, {bytes, sizeof(bytes)}};
    /* There is room for one descriptor and no padding, so the kernel closes any others. */
    struct msghdr packet = {.msg_iov = parts,
                            .msg_iovlen = ARRAY_SIZE(parts),
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    *message = (struct ipc_message){0};
    /* A peer that ends with messages unread causes one ECONNRESET, ahead of what it had sent. */
    ssize_t len;
    do
        len = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC);
    while (len < 0 && (errno == EINTR || errno == ECONNRESET));
    if (len < 0)
        return -errno;
    message->fd = take_descriptor(&packet);
    if ((size_t)len < sizeof(header) || packet.msg_flags & MSG_TRUNC)
        return len ? -EPROTO : -EPIPE;

    message->type = header.type;
    message->result = header.result;
    memcpy(message->numbers, header.numbers, sizeof(header.numbers));
    if (header.len > INLINE_MAX)
        return read_long_data(message, header.len);
    if (header.len != len - sizeof(header))
        return -EPROTO;
    if (header.len)
        buffer_add(&message->data, bytes, header.len);
    return 0;
}

void ipc_message_free(struct ipc_message *message)
{
    if (message->fd > 0)
        close(message->fd);
    buffer_free(&message->data);
    *message = (struct ipc_message){0};
}

void ipc_add_string(struct ipc_message *message, const char *text)
{
    buffer_add(&message->data, text, strlen(text) + 1);
}

void ipc_add_strings(struct ipc_message *message, const struct strings *texts)
{
    array_each(text, texts)
        ipc_add_string(message, *text);
}

void ipc_get_strings(const struct ipc_message *message, struct strings *out)
{
    const struct buffer *data = &message->data;
    for (size_t at = 0; at < data->len; at += strlen(data->data + at) + 1)
        strings_add(out, data->data + at);
}

void *ipc_share(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

void ipc_unshare(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}
