/* What the wrappers have in common: deciding what a call is worth telling. All keep errno. */
#pragma once

#include "preload/core/descriptor.h"
#include "preload/core/report.h"

#define CURRENT_OFFSET (-1)

/* A write in progress. It is reported before it happens, so no reader can report first. */
struct writing {
    struct preload_message message;
    struct socket_names names;
    struct bytes rest; /* not reported yet */
    bool active;
};

void write_begin(struct writing *writing, int fd, const struct iovec *vector, size_t count,
                 const struct sockaddr *address, socklen_t address_len);
/* The same for what is handed to a TLS library. */
void write_begin_plaintext(struct writing *writing, const void *session, const struct iovec *bytes);
/* Returns result. */
ssize_t write_end(struct writing *writing, ssize_t result);
/* Reports now what write_begin() left for write_end(). */
void write_report_rest(struct writing *writing);
/* Ends the last of several writes that one call made. unsent counts the bytes of all of them. */
void write_end_batch(struct writing *writing, size_t unsent, bool failed);
/*
 * A write whose bytes we do not have: a shared mapping, or a copy from a socket. len is 0 before a
 * call, when it is not yet known.
 */
void observe_unseen_write(int fd, size_t len);

/* Both return result. sender is what the call gave back, or NULL. */
ssize_t observe_read(int fd, const struct iovec *vector, size_t count, off_t offset,
                     ssize_t result);
ssize_t observe_receive(int fd, const struct msghdr *received, int flags, ssize_t result);
/* A file was mapped, or the kernel is copying from a descriptor. */
void observe_unseen_read(int fd);
int observe_open(const char *path, int flags, int result);
void observe_link(int from_directory, const char *from, int to_directory, const char *to);

/* Decides whether this program reports its inputs. */
void inputs_start(const char *executable);
void observe_input(const struct descriptor *channel, const struct socket_names *names, int fd,
                   struct bytes bytes);

/* Whether this process has not lately asked about the same key. It may say yes twice. */
bool is_new_key(u64 key);
/* The control block's count of writes that a read from this channel may be the other end of. */
u32 *write_counter(const struct descriptor *channel);
