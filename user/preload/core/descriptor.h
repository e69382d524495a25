/* Asks the kernel what a descriptor refers to. Nothing is cached, so nothing can go stale. */
#pragma once

#include <sys/socket.h>

#include "preload/protocol.h"

#define SOCKET_NAMES_SIZE (2 * (sizeof(struct sockaddr_un) + 1))

/* The names of a Unix socket's peer and its own, as a message's text. */
struct socket_names {
    char text[SOCKET_NAMES_SIZE];
    size_t size;
};

/*
 * As for statx(): path may be "". A socket comes out as CHANNEL_UNIX until describe_socket() has
 * looked at it. Returns the file's mode, or 0.
 */
unsigned describe_file(struct descriptor *out, int fd, const char *path);
/* address is the one that the call names, or NULL. */
void describe_socket(struct descriptor *out, struct socket_names *names, int fd,
                     const struct sockaddr *address, socklen_t address_len);
/* Calls describe_file() and, for a socket, describe_socket(). Returns the kind. */
enum channel_kind describe(struct descriptor *out, struct socket_names *names, int fd,
                           const struct sockaddr *address, socklen_t address_len);

bool endpoint_from(struct endpoint *out, const struct sockaddr *address, socklen_t len);

#define FD_LINK_SIZE 48

/* Writes prefix, number and suffix, as in "/proc/self/fd/3". Returns out. */
char *proc_path(char out[FD_LINK_SIZE], const char *prefix, unsigned number, const char *suffix);
/* These write a path that the kernel resolved, or "", and return its size with the NUL. */
size_t link_target(char out[PATH_MAX], const char *link);
size_t descriptor_path(char out[PATH_MAX], int fd);
