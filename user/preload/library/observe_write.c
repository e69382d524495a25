/* Reports writes, and ties TLS plaintext to the socket write that carries it. */
#include <fcntl.h>

#include "base/clock.h"
#include "endpoints.h"
#include "preload/core/order.h"
#include "preload/library/observe.h"
#include "preload/library/wrap.h"

#define PARKED_MAX 32

/*
 * The plaintext that this thread last handed to a TLS library. Not every library reveals its
 * socket, so the thread's next write of TLS records is taken to carry it.
 */
PER_THREAD struct plaintext {
    u64 session;
    size_t len;
    u64 time; /* when it was parked */
} last_plaintext;

/*
 * Node can encrypt for one session and then turn to another before it writes. The earlier plaintext
 * is parked here until a record of its exact length is written.
 */
PER_THREAD struct plaintext parked[PARKED_MAX];
PER_THREAD size_t next_parked;

bool is_new_key(u64 key)
{
    static u64 seen[256];
    return __atomic_exchange_n(&seen[key % ARRAY_SIZE(seen)], key, __ATOMIC_RELAXED) != key;
}

u32 *write_counter(const struct descriptor *channel)
{
    u64 key = channel->kind;
    if (channel->kind == CHANNEL_FILE || channel->kind == CHANNEL_PIPE)
        key = channel_hash(&channel->id);
    else if (channel->kind == CHANNEL_TCP)
        key = mix(channel->local.port + channel->peer.port, key);
    return &control->writes[key % WRITE_SLOTS];
}

static __attribute__((noinline)) void report_with_path(struct preload_message *message, int fd,
                                                       struct bytes bytes)
{
    char path[PATH_MAX];
    report_bytes(message, path, descriptor_path(path, fd), bytes);
}

/* Reports the next len bytes. With an fd of -1, no file's path goes along. */
static void report_write(struct writing *writing, int fd, size_t len)
{
    struct descriptor *channel = &writing->message.descriptor;
    struct bytes bytes = writing->rest;
    u64 before = writing->message.offset;
    bytes.len = len;
    if (channel->kind == CHANNEL_FILE && fd >= 0 && is_new_key(channel_hash(&channel->id)))
        report_with_path(&writing->message, fd, bytes);
    else
        report_bytes(&writing->message, writing->names.text, writing->names.size, bytes);

    /* Less than len, if some of the bytes lie in memory that cannot be read. */
    size_t reported = writing->message.offset - before;
    writing->rest.skip += reported;
    writing->rest.len -= reported;
    if (channel->kind != CHANNEL_NONE && channel->kind != CHANNEL_OUTPUT)
        __atomic_fetch_add(write_counter(channel), 1, __ATOMIC_RELEASE);
}

/* The broker reads these bytes itself. A peer on the sandbox's own addresses may be watched. */
static bool goes_to_broker(const struct descriptor *channel)
{
    return control->is_sandboxed && channel->kind == CHANNEL_TCP && channel->peer.port &&
           !endpoint_is_local_peer(&channel->local, &channel->peer);
}

static bool describe_target(struct writing *writing, int fd, const struct sockaddr *address,
                            socklen_t address_len)
{
    struct descriptor *channel = &writing->message.descriptor;
    writing->message = (struct preload_message){.type = MESSAGE_WRITE};
    writing->names.size = 0;
    /* This fails under a seccomp filter that allows little but the write itself. */
    if (!describe_file(channel, fd, "") && errno != EBADF && fd >= 0)
        report_loss();
    if (is_output(channel)) {
        channel->kind = CHANNEL_OUTPUT;
        await_relays();
    } else if (channel->kind == CHANNEL_UNIX) {
        describe_socket(channel, &writing->names, fd, address, address_len);
    }
    return channel->kind != CHANNEL_NONE && !goes_to_broker(channel);
}

/* Returns the session of the oldest parked plaintext that fits the write's first record, or 0. */
static u64 unpark_plaintext(const struct iovec *first)
{
    const u8 *record = first->iov_base;
    if (!next_parked || !record || first->iov_len < TLS_HEADER || record[0] != TLS_RECORD_DATA)
        return 0;
    size_t size = tls_size_in_header(record);
    for (size_t i = 0; i < PARKED_MAX; i++) {
        struct plaintext *one = &parked[(next_parked + i) % PARKED_MAX];
        if (one->session && tls_record_fits_plaintext(size, one->len) &&
            !tls_parking_expired(one->time, clock_read(CLOCK_MONOTONIC)))
            return __atomic_exchange_n(&one->session, 0, __ATOMIC_RELAXED);
    }
    return 0;
}

/* Puts in the message the TLS session whose plaintext this write carries, if there is one. */
static void claim_plaintext(struct preload_message *message, const struct iovec *first)
{
    message->session = unpark_plaintext(first);
    if (message->session)
        return;
    if (!last_plaintext.session || !first->iov_base || !first->iov_len ||
        !tls_write_may_carry(message->length, last_plaintext.len) ||
        !tls_starts_encrypted_records(*(const u8 *)first->iov_base))
        return;
    message->session = last_plaintext.session;
    last_plaintext.session = 0;
}

void write_begin(struct writing *writing, int fd, const struct iovec *vector, size_t count,
                 const struct sockaddr *address, socklen_t address_len)
{
    KEEP_ERRNO;
    writing->active = watching() && vector && count <= IOV_MAX &&
                      describe_target(writing, fd, address, address_len);
    if (!writing->active)
        return;

    size_t len = 0;
    for (size_t i = 0; i < count; i++)
        len += MIN(vector[i].iov_len, INT_MAX);
    writing->active = len > 0;
    if (!writing->active)
        return;

    writing->rest = (struct bytes){vector, count, 0, len};
    writing->message.length = len;
    if (writing->message.descriptor.kind == CHANNEL_TCP)
        claim_plaintext(&writing->message, vector);
    if (len > WRITE_AHEAD_MAX && sys(fcntl, fd, F_GETFL) & O_NONBLOCK)
        len = WRITE_AHEAD_MAX;
    report_write(writing, fd, len);
}

void write_begin_plaintext(struct writing *writing, const void *session, const struct iovec *bytes)
{
    KEEP_ERRNO;
    writing->active = watching() && bytes->iov_len && !control->is_sandboxed;
    if (!writing->active)
        return;

    if (last_plaintext.session && last_plaintext.session != (uintptr_t)session) {
        last_plaintext.time = clock_read(CLOCK_MONOTONIC);
        parked[next_parked++ % PARKED_MAX] = last_plaintext;
    }
    last_plaintext.session = (uintptr_t)session;
    last_plaintext.len = bytes->iov_len;
    writing->message = (struct preload_message){.type = MESSAGE_WRITE,
                                                .flags = MESSAGE_PLAINTEXT,
                                                .length = bytes->iov_len,
                                                .session = (uintptr_t)session};
    writing->names.size = 0;
    writing->rest = (struct bytes){bytes, 1, 0, bytes->iov_len};
    report_write(writing, -1, MIN(bytes->iov_len, WRITE_AHEAD_MAX));
}

/* unsent bytes were reported and did not go. The collector moves the stream's offset back. */
static void report_result(struct writing *writing, size_t unsent, int error)
{
    struct preload_message *message = &writing->message;
    if (!unsent && !kind_is_network(message->descriptor.kind))
        return;
    message->type = MESSAGE_RESULT;
    message->value = error;
    message->length = unsent;
    report(message, writing->names.text, writing->names.size);
}

ssize_t write_end(struct writing *writing, ssize_t result)
{
    if (!writing->active)
        return result;
    KEEP_ERRNO;
    size_t written = MAX(result, 0), reported = writing->rest.skip;
    if (written > reported)
        report_write(writing, -1, MIN(written - reported, writing->rest.len));
    report_result(writing, reported - MIN(written, reported), result < 0 ? kept_errno : 0);
    return result;
}

void write_report_rest(struct writing *writing)
{
    KEEP_ERRNO;
    if (writing->active && writing->rest.len)
        report_write(writing, -1, writing->rest.len);
}

void write_end_batch(struct writing *writing, size_t unsent, bool failed)
{
    if (!writing->active)
        return;
    KEEP_ERRNO;
    report_result(writing, unsent, failed ? kept_errno : 0);
}

void observe_unseen_write(int fd, size_t len)
{
    KEEP_ERRNO;
    struct writing writing = {0};
    if (!watching() || !describe_target(&writing, fd, NULL, 0))
        return;
    writing.message.flags = len ? MESSAGE_UNCOPIED : 0;
    writing.message.length = len;
    report_write(&writing, fd, 0);
}
