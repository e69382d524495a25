/* Sockets: where one leads, and whether a watched process is at the other end. */
#pragma once

#include "lib/scratch.h"

int observe_bind(struct hook_scratch *s);
int observe_connect(struct hook_scratch *s, struct tracked_process *p);

/*
 * Fills in the subject's sock and the event's channel from the subject's file. With use_named_peer,
 * the peer that the operation names counts wherever the kernel would use it.
 */
enum channel_kind describe_socket(struct hook_scratch *s, bool use_named_peer);

/*
 * If a write to the event's socket reaches a watched process, puts its inbox and cgroup in the
 * event.
 */
int find_inbox(struct hook_scratch *s);

/* Remembers that the event's socket belongs to a watched process in this cgroup. */
int note_socket(struct hook_scratch *s, u64 cgroup);

/*
 * Notes one end of a TCP connection that has just been established, if it is local. address is that
 * of its struct sock. cgroup is that of a watched client, or 0 for the server's end.
 */
int note_connection(u64 address, u64 cgroup);
