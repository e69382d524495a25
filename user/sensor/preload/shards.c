#include "sensor/preload/shards.h"

#include <errno.h>
#include <poll.h>

#include "base/memory.h"
#include "sensor/preload/message.h"

#define ROOM (MESSAGE_SIZE_MAX + 1)

void shards_init(struct socket_shards *shards, const int sockets[SHARDS], u64 token)
{
    *shards = (struct socket_shards){.token = token};
    for (size_t i = 0; i < SHARDS; i++)
        shards->shards[i] =
            (struct socket_shard){.socket = sockets[i], .head.bytes = xrealloc(NULL, ROOM, 1)};
}

void shards_free(struct socket_shards *shards)
{
    for (struct socket_shard *shard = shards->shards; shard < shards->shards + SHARDS; shard++) {
        if (shard->head.bytes)
            explicit_bzero(shard->head.bytes, shard->used);
        free_pointer(&shard->head.bytes);
    }
}

/* A datagram without the token sorts first, so that it cannot block the messages behind it. */
static u64 sequence_of(const struct datagram *datagram, u64 token)
{
    struct preload_message head = {0};
    memcpy(&head, datagram->bytes, MIN(datagram->len, sizeof(head)));
    return head.token == token ? head.sequence : 0;
}

/* There is room for the sender's credentials only, so the kernel discards any descriptors. */
static int receive(struct socket_shard *shard, u64 token)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(struct ucred))];
    } control;
    struct iovec vector = {shard->head.bytes, ROOM};
    struct msghdr received = {.msg_iov = &vector,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof(control)};
    ssize_t len = TEMP_FAILURE_RETRY(recvmsg(shard->socket, &received, MSG_CMSG_CLOEXEC));
    if (len < 0)
        return errno == EAGAIN ? 0 : -errno;

    const struct cmsghdr *header = CMSG_FIRSTHDR(&received);
    shard->head.sender = (struct ucred){0};
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_CREDENTIALS)
        memcpy(&shard->head.sender, CMSG_DATA(header), sizeof(shard->head.sender));
    shard->head.len = len;
    shard->used = MAX(shard->used, shard->head.len);
    shard->sequence = sequence_of(&shard->head, token);
    shard->waiting = true;
    return 0;
}

/* Receives the first datagram, the head, of each shard that lacks one. Returns how many came. */
static int receive_heads(struct socket_shards *shards)
{
    struct pollfd sources[SHARDS];
    for (size_t i = 0; i < SHARDS; i++) {
        const struct socket_shard *shard = &shards->shards[i];
        sources[i] = (struct pollfd){shard->waiting ? -1 : shard->socket, POLLIN, 0};
    }
    if (TEMP_FAILURE_RETRY(poll(sources, SHARDS, 0)) < 0)
        return -errno;

    int count = 0;
    for (size_t i = 0; i < SHARDS; i++) {
        int err = sources[i].revents ? receive(&shards->shards[i], shards->token) : 0;
        if (err)
            return err;
        count += sources[i].revents && shards->shards[i].waiting;
    }
    return count;
}

/*
 * A datagram is known to be the earliest only if every other shard has a head, or was seen to be
 * empty after that datagram arrived. So this looks again until a round brings nothing new.
 */
static int settle_heads(struct socket_shards *shards)
{
    int count;
    do
        count = receive_heads(shards);
    while (count > 0);
    return count;
}

int shards_next(struct socket_shards *shards, const struct datagram **out)
{
    int err = shards->last ? receive(take_ptr(shards->last), shards->token) : 0;
    if (!err)
        err = settle_heads(shards);
    if (err)
        return err;

    for (struct socket_shard *shard = shards->shards; shard < shards->shards + SHARDS; shard++) {
        if (shard->waiting && (!shards->last || shard->sequence < shards->last->sequence))
            shards->last = shard;
    }
    if (!shards->last)
        return -EAGAIN;
    shards->last->waiting = false;
    *out = &shards->last->head;
    return 0;
}
