/* Decides what to report about a wrapped call. All of these functions leave errno as it was. */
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
/* Like write_begin(), for plaintext that is handed to a TLS library. */
void write_begin_plaintext(struct writing *writing, const void *session, const struct iovec *bytes);
/* Returns result. */
ssize_t write_end(struct writing *writing, ssize_t result);
/* Reports now what write_begin() left for write_end(). */
void write_report_rest(struct writing *writing);
/* Ends the last of several writes that one call made. unsent counts the bytes of all of them. */
void write_end_batch(struct writing *writing, size_t unsent, bool failed);
/*
 * Reports a write whose bytes the library cannot see: a shared mapping, or a copy from a socket.
 * len is 0 before the call, when it is not yet known.
 */
void observe_unseen_write(int fd, size_t len);

/* Both return result. received holds the buffers and the sender's address. */
ssize_t observe_read(int fd, const struct iovec *vector, size_t count, off_t offset,
                     ssize_t result);
ssize_t observe_receive(int fd, const struct msghdr *received, int flags, ssize_t result);
/* A file was mapped, or the kernel is copying from a descriptor. */
void observe_unseen_read(int fd);
/* The same for mmap(). Code is none of a script's inputs, though V8 maps its own library again. */
void observe_mapping(int fd, bool is_code);
int observe_open(const char *path, int flags, int result);
void observe_link(int from_directory, const char *from, int to_directory, const char *to);

/* Decides whether this program reports its inputs. */
void inputs_start(const char *executable);
void observe_input(const struct descriptor *channel, const struct socket_names *names, int fd,
                   struct bytes bytes);

/* True unless this process has passed the same key recently. It saves repeated messages. */
bool is_new_key(u64 key);
/* The counter that a write to this channel raises, and that a read from its other end checks. */
u32 *write_counter(const struct descriptor *channel);
