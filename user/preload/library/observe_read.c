/* Decides which reads, opens and renames to report. */
#include <fcntl.h>
#include <sys/mman.h>

#include "preload/library/observe.h"
#include "preload/library/wrap.h"

/* Keeps a function's PATH_MAX buffer off the stack of its callers. */
#define SLOW_PATH __attribute__((noinline))

static bool wants(enum key_type type, const void *bytes, size_t len)
{
    return control_wants(key_of(type, bytes, len));
}

/* Whether a credential file could have this path. The collector checks the real patterns. */
static bool name_passes(const char *path)
{
    const char *name = path;
    for (const char *slash; (slash = strchr(name, '/')); name = slash + 1) {
        if (wants(KEY_DIRECTORY, name, slash - name))
            return true;
    }
    size_t len = strlen(name);
    return wants(KEY_NAME, name, len) || wants(KEY_ANY_PATH, NULL, 0) ||
           (len >= KEY_AFFIX && (wants(KEY_PREFIX, name, KEY_AFFIX) ||
                                 wants(KEY_SUFFIX, name + len - KEY_AFFIX, KEY_AFFIX)));
}

static u32 *ordinary_slot(const struct descriptor *file, u32 *tag)
{
    u64 stamp = file_stamp(file, __atomic_load_n(&control->epoch, __ATOMIC_RELAXED));
    *tag = stamp_tag(stamp);
    return &control->ordinary[stamp % ORDINARY_SLOTS];
}

/*
 * Adds a file to the interests at once, so that the next read is reported even if the collector has
 * not caught up.
 */
static void suspect(const struct descriptor *file)
{
    u32 tag;
    u64 key = key_of(KEY_FILE, &file->id, sizeof(file->id));
    control->interest[interest_slot(key, 0)] = control->interest[interest_slot(key, 1)] = true;
    __atomic_store_n(ordinary_slot(file, &tag), 0, __ATOMIC_RELAXED);
}

/* Reports the contents of a file that the process mapped or copied, by mapping it once more. */
static void report_contents(struct preload_message *message, const char *path, int fd)
{
    size_t len = MIN(message->descriptor.size, EVENT_READ_MAX);
    long mapped = len ? sys(mmap, NULL, len, PROT_READ, MAP_PRIVATE, fd, 0L) : -1;
    struct iovec contents = {(void *)mapped, mapped == -1 ? 0 : len};
    report_bytes(message, path, strlen(path) + 1, (struct bytes){&contents, 1, 0, len});
    if (mapped != -1)
        sys(munmap, mapped, len);
}

static SLOW_PATH void read_unknown_file(struct preload_message *message, int fd, struct bytes bytes,
                                        off_t offset)
{
    const struct descriptor *file = &message->descriptor;
    char path[PATH_MAX];
    size_t size = descriptor_path(path, fd);
    if (!*path && errno != ENAMETOOLONG && is_new_key(mix(BLIND_SENSOR, MESSAGE_BLIND)))
        report_text(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_SENSOR},
                    "it has no /proc, so the files that it reads have no names");
    if (!wants(KEY_FILE, &file->id, sizeof(file->id)) && !name_passes(path)) {
        u32 tag, *slot = ordinary_slot(file, &tag);
        __atomic_store_n(slot, tag, __ATOMIC_RELAXED);
        return;
    }

    message->type = MESSAGE_READ;
    if (!bytes.vector) {
        if (is_new_key(mix(file_stamp(file, 0), MESSAGE_READ)))
            report_contents(message, path, fd);
        return;
    }
    message->offset = offset >= 0 ? offset : sys(lseek, fd, 0L, SEEK_CUR) - (off_t)bytes.len;
    bool is_memory = size > 4 && !file->size && !strcmp(path + size - 5, "/mem");
    if (message->offset < EVENT_READ_MAX && !is_memory) {
        bytes.len = MIN(bytes.len, EVENT_READ_MAX - message->offset);
        report_bytes(message, path, size, bytes);
    } else if (is_new_key(mix(channel_hash(&file->id), MESSAGE_READ))) {
        message->offset = 0;
        report(message, path, size);
    }
}

/* Reports a read that may take a mark: one from a channel that has had writes since the last. */
static void take(struct preload_message *message, const struct socket_names *names)
{
    const struct descriptor *channel = &message->descriptor;
    if (channel->kind == CHANNEL_FILE && channel->changed < control->began)
        return;
    u32 writes = __atomic_load_n(write_counter(channel), __ATOMIC_ACQUIRE);
    if (!writes || !is_new_key(mix(channel_hash(&channel->id), writes)))
        return;
    message->type = MESSAGE_TAKE;
    report(message, names->text, names->size);
}

static bool is_reply(const struct descriptor *channel)
{
    return channel->peer.port == DNS_PORT ||
           (channel->kind == CHANNEL_TCP &&
            wants(KEY_ADDRESS, channel->peer.address, sizeof(channel->peer.address)));
}

/* bytes has no vector if the data did not pass through the process's memory. */
static void on_read(int fd, struct bytes bytes, off_t offset, const struct msghdr *received,
                    bool is_code)
{
    KEEP_ERRNO;
    struct preload_message message = {0};
    struct socket_names names;
    struct descriptor *channel = &message.descriptor;
    enum channel_kind kind = describe(channel, &names, fd, received ? received->msg_name : NULL,
                                      received ? received->msg_namelen : 0);
    if (kind == CHANNEL_NONE || kind == CHANNEL_OUTPUT)
        return;

    u32 tag = 0;
    if (kind == CHANNEL_FILE &&
        __atomic_load_n(ordinary_slot(channel, &tag), __ATOMIC_RELAXED) != tag)
        read_unknown_file(&message, fd, bytes, offset);
    take(&message, &names);
    if (!is_code)
        observe_input(channel, &names, fd, bytes);

    if (kind_is_network(kind) && bytes.vector && is_reply(channel)) {
        message.type = MESSAGE_REPLY;
        message.value = bytes.len > REPLY_COPY_MAX;
        bytes.len = MIN(bytes.len, REPLY_COPY_MAX);
        report_bytes(&message, NULL, 0, bytes);
    }
}

ssize_t observe_read(int fd, const struct iovec *vector, size_t count, off_t offset, ssize_t result)
{
    if (result > 0 && watching())
        on_read(fd, (struct bytes){vector, count, 0, result}, offset, NULL, false);
    return result;
}

ssize_t observe_receive(int fd, const struct msghdr *received, int flags, ssize_t result)
{
    if (result <= 0 || !watching())
        return result;
    struct bytes bytes = {received->msg_iov, received->msg_iovlen, 0, result};
    on_read(fd, flags & MSG_PEEK ? (struct bytes){0} : bytes, CURRENT_OFFSET, received, false);
    return result;
}

void observe_unseen_read(int fd)
{
    if (watching())
        on_read(fd, (struct bytes){0}, 0, NULL, false);
}

void observe_mapping(int fd, bool is_code)
{
    if (watching())
        on_read(fd, (struct bytes){0}, 0, NULL, is_code);
}

static SLOW_PATH void report_open(const char *passed, int result)
{
    KEEP_ERRNO;
    struct preload_message message = {.type = MESSAGE_OPEN};
    if (result < 0) {
        message.value = kept_errno;
        report_text(&message, passed);
        return;
    }

    char text[MESSAGE_TEXT_MAX];
    describe_file(&message.descriptor, result, "");
    if (message.descriptor.kind != CHANNEL_FILE)
        return;
    /* The file may have passed as ordinary before, through a hard link with a harmless name. */
    u32 tag;
    __atomic_store_n(ordinary_slot(&message.descriptor, &tag), 0, __ATOMIC_RELAXED);
    size_t size = descriptor_path(text, result);
    if (!name_passes(text))
        suspect(&message.descriptor);
    report(&message, text, stpcpy(text + size, passed) + 1 - text);
}

/* An ordinary name costs no system call here. Every read checks the file's resolved path anyway. */
int observe_open(const char *path, int flags, int result)
{
    if (watching() && (result >= 0 || errno != EFAULT) && (flags & O_ACCMODE) != O_WRONLY &&
        !(flags & (O_PATH | O_DIRECTORY)) && name_passes(path))
        report_open(path, result);
    return result;
}

static size_t absolute_path(char out[PATH_MAX], int directory, const char *path)
{
    size_t len = 0;
    if (*path != '/') {
        len = directory == AT_FDCWD ? link_target(out, "/proc/thread-self/cwd")
                                    : descriptor_path(out, directory);
        out[len - 1] = '/';
    }
    if (len + strlen(path) >= PATH_MAX)
        len = 0;
    return stpcpy(out + len, path) + 1 - out;
}

void observe_link(int from_directory, const char *from, int to_directory, const char *to)
{
    KEEP_ERRNO;
    struct preload_message message = {.type = MESSAGE_LINK};
    if (!watching() || !name_passes(from))
        return;
    describe_file(&message.descriptor, to_directory, to);
    if (message.descriptor.kind != CHANNEL_FILE)
        return;

    char text[MESSAGE_TEXT_MAX];
    size_t size = absolute_path(text, from_directory, from);
    size += absolute_path(text + size, to_directory, to);
    suspect(&message.descriptor);
    report(&message, text, size);
}
