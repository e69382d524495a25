/*
 * Following TLS: plaintext is seen in a library, and its records are seen later on a socket.
 *
 * call.bpf.c and seal.bpf.c send the plaintext of a session. socket.bpf.c ties each session to its
 * socket, so that user space learns where the plaintext went.
 */
#pragma once

#include "lib/scratch.h"

/* In TLS 1.2 a cipher's associated data is a sequence number and then the record's header. */
#define TLS12_ASSOCIATED 13

int observe_tls_write(struct hook_scratch *s, struct tracked_process *p);
int observe_tls_free(struct hook_scratch *s, struct tracked_process *p);
int observe_seal(struct hook_scratch *s, struct tracked_process *p);

/*
 * Looks at the latest chunk of a write to a TCP socket. Names a session in the event if user space
 * needs to know that this is its socket, and sets EVENT_OPAQUE if a client's plaintext was not
 * seen. After either change it clears s->progress.reported.
 *
 * Returns the session if its library is making this write, whose result then matters to it, or 0.
 */
u64 follow_tls(struct hook_scratch *s, struct tracked_process *p, struct tracked_stream *stream);
