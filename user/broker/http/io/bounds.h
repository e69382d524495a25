/* The limits on what a peer can make the proxy hold, and on how long it can make the proxy wait. */
#pragma once

#include <stddef.h>

/* Of a head or of trailers, in bytes and in fields. */
#define HEAD_SIZE_MAX ((size_t)64 << 10)
#define HEAD_FIELDS_MAX 256

/* A connection reads this much in one turn. */
#define READ_SIZE ((size_t)64 << 10)
/* With this much waiting to be written, its source is paused. */
#define BACKLOG_FULL ((size_t)32 << 10)

/* For a sandbox. Connections to clients and to destinations count alike. */
#define CONNECTIONS_MAX 8192
#define EXCHANGES_MAX 4096
/* For `credtrace broker`: connections that have yet to show a lease. */
#define UNCHECKED_MAX 4096

/* Seconds that a client may take. */
#define FIRST_BYTES_S 60 /* from its connection to its first request, with the TLS handshake */
#define HEAD_S 20        /* from the start of a head to its end */
#define BODY_SILENCE_S 60
#define UNREAD_S 300 /* without reading any of what waits for it */
#define CLIENT_IDLE_S 600
/* How long a whole request outlives its client. Its answer may hold a rotated token. */
#define HUNG_UP_S 10

/* Seconds that a destination may take. A model can think for minutes before its first byte. */
#define ANSWER_S 600
#define HTTP1_IDLE_S 30
#define HTTP2_IDLE_S 120

/* A closed connection is read until it has been silent this long, and at most for the second. */
#define LINGER_SILENCE_S 2
#define LINGER_S 30
