/*
 * Whether a DNS answer is really the resolver's.
 *
 * A read cannot tell. The process owns the memory that the read fills, and it can connect a socket
 * to the resolver after a datagram from elsewhere has arrived. So each answer is also seen as a
 * packet, and a read is believed only if it brought the same bytes.
 *
 * Both functions take the answer as len bytes of s->data, and its sender as the event's peer.
 */
#pragma once

#include "lib/scratch.h"

int remember_answer(struct hook_scratch *s, u64 len);

/* Where packets are not seen, every read is believed. */
bool is_real_answer(struct hook_scratch *s, u64 len);
