/*
 * Unix sockets. A connection's inbox is derived from the address of the receiving socket in kernel
 * memory, which is all that both ends can know. A datagram's is derived from the name it is sent
 * to.
 */
#pragma once

#include "lib/scratch.h"

int observe_unix_socket(struct hook_scratch *s, struct tracked_process *p);

/* The functions below act on the event's channel, which must be a Unix socket. */

int observe_unix_connect(struct hook_scratch *s, struct tracked_process *p);

/* These two are the Unix halves of find_inbox() and note_socket(). */
int find_unix_inbox(struct hook_scratch *s);
int note_unix_socket(struct hook_scratch *s, u64 cgroup);

/* The inbox that the socket reads from. */
u64 own_unix_inbox(struct hook_scratch *s);

/* Adds the peer's name to the event's text, if it has one. An abstract name starts with '@'. */
int add_socket_path(struct hook_scratch *s);
