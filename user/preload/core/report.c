#include "preload/core/report.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "preload/core/descriptor.h"
#include "preload/core/libc.h"
#include "preload/core/report_socket.h"
#include "preload/core/variables.h"

#define VECTOR_MAX 32
#define PATIENCE_SECONDS 5
/* The kernel doubles this, which gives about its default size and half of its default limit. */
#define SEND_BUFFER (100 << 10)

struct control_block *control;
const char *control_path;

static pid_t own_pid, own_parent;
static bool in_sandbox;
static bool collector_is_gone;

bool shares_pid_namespace(void)
{
    struct descriptor namespace;
    return describe_file(&namespace, AT_FDCWD, "/proc/self/ns/pid") &&
           namespace.id.inode == control->pid_namespace;
}

bool control_attach(char *const *environment)
{
    /* A copy, since programs that set their title write over their environment. */
    static char path[sizeof(control->socket) + NAME_MAX];
    const char *named = variable_get(environment, CONTROL_VARIABLE);
    if (!named || strlen(named) >= sizeof(path))
        return false;
    int fd = sys(openat, AT_FDCWD, named, O_RDWR | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return false;

    long mapped = -1;
    if (sys(lseek, fd, 0L, SEEK_END) == sizeof(*control))
        mapped = sys(mmap, NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L);
    sys(close, fd);
    if (mapped == -1)
        return false;

    own_pid = sys(getpid);
    own_parent = sys(getppid);
    stpcpy(path, named);
    control_path = path;
    control = (struct control_block *)mapped;
    in_sandbox = control->is_sandboxed && shares_pid_namespace();
    return true;
}

void report_as_child(void)
{
    own_parent = own_pid;
    own_pid = sys(getpid);
    in_sandbox = in_sandbox && shares_pid_namespace();
}

pid_t reporting_pid(void)
{
    return own_pid;
}

static struct sockaddr_un address_of(const char path[SOCKET_PATH_SIZE])
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, path, sizeof(address.sun_path) - 1);
    return address;
}

static void wake_collector(int fd)
{
    struct sockaddr_un wakeup = address_of(control->wakeup);
    sys(sendto, fd, "", 1L, MSG_NOSIGNAL | MSG_DONTWAIT, &wakeup, sizeof(wakeup));
}

/* A wakeup needs room in the sender's buffer like any datagram, so this grows the buffer for it. */
static void wake_collector_when_full(int fd)
{
    const int largest = INT_MAX / 2, usual = SEND_BUFFER;
    sys(setsockopt, fd, SOL_SOCKET, SO_SNDBUF, &largest, sizeof(largest));
    wake_collector(fd);
    sys(setsockopt, fd, SOL_SOCKET, SO_SNDBUF, &usual, sizeof(usual));
}

/* A routine message can raise no alert and is not about a credential file, so it can wait. */
static bool is_routine(const struct preload_message *message)
{
    switch (message->type) {
    case MESSAGE_PRESENT:
    case MESSAGE_FORKED:
    case MESSAGE_EXEC:
    case MESSAGE_EXIT:
    case MESSAGE_TAKE:
    case MESSAGE_INPUT:
    case MESSAGE_ARMED:
        return true;
    case MESSAGE_WRITE:
        return message->descriptor.kind == CHANNEL_FILE || message->descriptor.kind == CHANNEL_PIPE;
    default:
        return false;
    }
}

/*
 * Waits while the shard is full. After one timeout no sender waits again, so a stopped collector
 * holds the watched programs up only once.
 */
static int send_patiently(int fd, const struct msghdr *datagram)
{
    if (sys(sendmsg, fd, datagram, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0)
        return 0;
    if (errno != EAGAIN || __atomic_load_n(&control->stalled, __ATOMIC_RELAXED))
        return -errno;

    /* Wake the collector again every 10 ms, since other senders may fill the shard first. */
    const struct timeval slice = {.tv_usec = 10000};
    sys(setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &slice, sizeof(slice));
    u64 deadline = clock_read(CLOCK_MONOTONIC) + PATIENCE_SECONDS * SECOND;
    do {
        wake_collector_when_full(fd);
        if (sys(sendmsg, fd, datagram, MSG_NOSIGNAL) >= 0)
            return 0;
        if (errno != EINTR && errno != EAGAIN)
            return -errno;
    } while (clock_read(CLOCK_MONOTONIC) < deadline);
    __atomic_store_n(&control->stalled, true, __ATOMIC_RELAXED);
    return -EAGAIN;
}

void report_loss(void)
{
    __atomic_fetch_add(&control->lost, 1, __ATOMIC_RELAXED);
}

static int send_vector(struct report_socket *sender, bool own_memory, struct iovec *vector,
                       size_t count)
{
    struct preload_message *message = vector->iov_base;
    message->sequence = __atomic_fetch_add(&control->next_sequence, 1, __ATOMIC_RELAXED);
    struct sockaddr_un address = address_of(control->socket);
    choose_shard(&address, message->sequence / SHARD_DEPTH % SHARDS);
    struct msghdr datagram = {.msg_name = &address,
                              .msg_namelen = sizeof(address),
                              .msg_iov = vector,
                              .msg_iovlen = count};

    int err = 0;
    for (int attempt = 0; attempt < 3; attempt++) {
        err = sender->fd < 0 ? report_socket_open(sender, own_memory) : 0;
        if (!err)
            err = send_patiently(sender->fd, &datagram);
        if (err != -EBADF && err != -ENOTSOCK)
            break;
        sender->fd = -1; /* another thread closed it, or took its number */
    }
    if (err == -ECONNREFUSED)
        collector_is_gone = true;
    else if (err && err != -EFAULT) /* with EFAULT the program's own call fails too */
        report_loss();
    return err;
}

/* Moves one message's worth from bytes to the end of vector, and returns how much that is. */
static size_t take_bytes(struct bytes *bytes, struct iovec *vector, size_t *count)
{
    size_t taken = 0;
    while (bytes->len && bytes->count && taken < MESSAGE_DATA_MAX && *count < VECTOR_MAX) {
        if (bytes->skip >= bytes->vector->iov_len) {
            bytes->skip -= bytes->vector->iov_len;
            bytes->vector++;
            bytes->count--;
            continue;
        }
        size_t len = MIN(bytes->vector->iov_len - bytes->skip, bytes->len);
        len = MIN(len, MESSAGE_DATA_MAX - taken);
        vector[(*count)++] = (struct iovec){(char *)bytes->vector->iov_base + bytes->skip, len};
        bytes->skip += len;
        bytes->len -= len;
        taken += len;
    }
    return taken;
}

void report_bytes(struct preload_message *message, const char *text, size_t text_size,
                  struct bytes bytes)
{
    if (collector_is_gone)
        return;
    message->token = control->token;
    message->text_size = text_size;
    message->flags |= in_sandbox ? MESSAGE_SANDBOXED : 0;
    message->pid = sys(getpid);
    /* After a vfork() or a bare clone(), own_pid and own_parent still describe the parent. */
    bool own_memory = (pid_t)message->pid == own_pid;
    message->parent = own_memory ? own_parent : own_pid;

    _cleanup_(report_socket_close) struct report_socket sender = {.fd = -1};
    int err = 0;
    do {
        struct iovec vector[VECTOR_MAX] = {{message, sizeof(*message)}, {(void *)text, text_size}};
        size_t count = 2, taken = take_bytes(&bytes, vector, &count);
        err = send_vector(&sender, own_memory, vector, count);
        message->offset += err ? 0 : taken;
    } while (!err && bytes.len && bytes.count);
    if (sender.fd < 0)
        return;
    if (!is_routine(message) || __atomic_load_n(&control->wake_always, __ATOMIC_RELAXED))
        wake_collector(sender.fd);
}

void report(struct preload_message *message, const char *text, size_t text_size)
{
    report_bytes(message, text, text_size, (struct bytes){0});
}

void report_text(struct preload_message *message, const char *text)
{
    size_t len = strnlen(text, MESSAGE_TEXT_MAX);
    if (len < MESSAGE_TEXT_MAX)
        report(message, text, len + 1);
}

/*
 * The child of a vfork() reports now, while its parent is sure to exist. If the next program cannot
 * reach the control block or the library, as after a chroot(), it cannot report that itself. So the
 * loss is counted here.
 */
void report_before_exec(void)
{
    if (sys(getpid) != own_pid)
        report(&(struct preload_message){.type = MESSAGE_PRESENT}, NULL, 0);
    if (sys(faccessat, AT_FDCWD, control_path, R_OK | W_OK) ||
        sys(faccessat, AT_FDCWD, control->library, R_OK))
        report_loss();
}

/* Where the last of some strings ends, or start if there is none. */
static const char *end_of_strings(char *const *strings, const char *start)
{
    if (!*strings)
        return start;
    while (strings[1])
        strings++;
    return *strings + strlen(*strings) + 1;
}

void report_exec(char *const *args, char *const *environment, const char *executable,
                 enum program_kind kind)
{
    const char *start = *args ?: *environment;
    const char *args_end = end_of_strings(args, start);
    /* The loader moves GLIBC_TUNABLES elsewhere. Skip any variable that lies outside the block. */
    const char *end = args_end;
    for (; *environment; environment++) {
        if (*environment >= end && *environment - end < EVENT_ARGS_MAX)
            end = *environment + strlen(*environment) + 1;
    }

    struct iovec all = {(void *)start, MIN(end - start, EVENT_ARGS_MAX)};
    size_t before_last = all.iov_len ? (all.iov_len - 1) / MESSAGE_DATA_MAX * MESSAGE_DATA_MAX : 0;
    struct preload_message message = {
        .type = MESSAGE_ARGS, .value = kind, .args_size = args_end - start, .length = end - start};
    if (before_last)
        report_bytes(&message, NULL, 0, (struct bytes){&all, 1, 0, before_last});

    char text[MESSAGE_TEXT_MAX];
    size_t size = stpcpy(text, executable) + 1 - text;
    describe_file(&message.descriptor, AT_FDCWD, text);
    if (sys(getcwd, text + size, PATH_MAX) < 0)
        text[size] = '\0';
    size += strlen(text + size) + 1;
    message.type = MESSAGE_EXEC;
    report_bytes(&message, text, size,
                 (struct bytes){&all, 1, before_last, all.iov_len - before_last});
}
