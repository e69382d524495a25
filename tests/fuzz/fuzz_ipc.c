/* The input's first byte says how much of the rest is a packet from a worker, and how much a file
 * in it. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "privsep/ipc.h"
#include "support.h"

static void send_raw(int socket, const uint8_t *data, size_t len, int fd)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(fd))];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof(fd)),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
    struct msghdr packet = {.msg_iov = &(struct iovec){(void *)data, len},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = fd < 0 ? 0 : sizeof(control)};
    require(sendmsg(socket, &packet, 0) == (ssize_t)len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    if (!len)
        return 0;
    size_t file_len = (len - 1) * data[0] / UINT8_MAX, packet_len = len - 1 - file_len;
    _cleanup_close_ int ours = -1, theirs = -1;
    _cleanup_close_ int file = file_len ? fuzz_file(data + 1 + packet_len, file_len) : -1;
    require(!ipc_pair(&ours, &theirs));
    /* Only data that is longer than any input travels in a file. */
    require(file < 0 || !ftruncate(file, (off_t)file_len << 6));
    send_raw(theirs, data + 1, packet_len, file);

    _cleanup_(ipc_message_free) struct ipc_message message = {0}, again = {0};
    if (ipc_receive(ours, &message))
        return 0;
    _cleanup_(strings_free) struct strings strings = {0};
    ipc_get_strings(&message, &strings);
    array_each(text, &strings)
        fuzz_touch_text(*text);

    require(!ipc_send(ours, &message) && !ipc_receive(theirs, &again));
    require(again.type == message.type && again.data.len == message.data.len);
    require(!memcmp(buffer_text(&again.data), buffer_text(&message.data), message.data.len));
    return 0;
}
