/*
 * Keeps TLS plaintext that comes without its socket, until a write to a socket names its session.
 */
#pragma once

#include "observe/connections/pending_send.h"

struct tls_sessions;

struct tls_sessions *tls_sessions_new(struct connections *connections);
void tls_sessions_free(struct tls_sessions **sessions);

void tls_sessions_keep(struct tls_sessions *sessions, const struct actor *actor,
                       const struct event *plaintext);
/* A write to the connection has named a session. Reads the plaintext that was kept for it. */
void tls_sessions_bind(struct tls_sessions *sessions, struct pending_send *pending, uint64_t id);
/*
 * Reports the plaintext that is due by then, as sent by the likeliest socket. With a process, only
 * that one's.
 */
void tls_sessions_expire(struct tls_sessions *sessions, uint64_t boottime,
                         const struct process_id *process);
