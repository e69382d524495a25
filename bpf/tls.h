/* What the sensor remembers in order to tie TLS plaintext to the socket that it leaves by. */
#pragma once

#include "kernel.h"
#include "probes.h"

struct tls_process {
    bool uses_tls;
    bool uses_go_tls;
};

struct tls_socket {
    u64 session;
    u64 unread; /* bytes of TLS records with no plaintext */
};

struct tls_session {
    u64 end;      /* of the last call's buffer */
    u64 length;   /* of the same */
    u64 head;     /* its first bytes */
    bool flushed; /* it has reached a socket */
    bool waiting; /* user space has plaintext and no socket for it */
};

/* The plaintext that a thread or goroutine has just handed to its TLS library. */
struct last_plaintext {
    u64 time;
    u64 session;
    u64 length;
};
