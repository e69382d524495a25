/* What the sensor remembers in order to tie TLS plaintext to the socket that it leaves by. */
#pragma once

#include "lib/kernel.h"
#include "probes.h"
#include "wire.h"

struct tls_process {
    bool uses_tls; /* it has called a library's write function */
    bool uses_go_tls;
    bool seals; /* its plaintext is seen a record at a time, as it is encrypted */
};

struct tls_socket {
    u64 session; /* the address of the session whose records it carries, or 0 */
    u64 hello;   /* a hash of the random bytes in the hello that it sent, or 0 */
    struct tls_records records;
};

/* The bytes of the last call of a library's write function, which may have taken only some. */
struct tls_offer {
    u64 end; /* of the buffer */
    u64 length;
    u64 head;    /* a digest of the first bytes */
    u64 second;  /* a digest of the bytes that would start its second record */
    u64 carried; /* an upper bound on how much of it has reached the socket */
    u64 stack;   /* the stack pointer at the call, or 0 */
    u64 return_address;
    u32 thread;
    bool direct; /* the library wrote to the socket during the call */
};

struct tls_session {
    u64 id;           /* its name in events. Unlike an address, it is never used again. */
    u64 socket;       /* the socket's inode number, or 0 until the two are tied */
    u64 hello;        /* if not 0, only the socket that sent this hello may be tied to it */
    u64 first_length; /* of the first call, which the first record comes from */
    struct tls_offer offer;
    u32 fd;        /* of the socket */
    bool has_sent; /* its handshake is over, since the socket has been given data */
    bool flushed;  /* the socket took all of the library's last write during the call */
    bool waiting;  /* user space has plaintext and no socket for it */
    bool ended;    /* it was freed, or its key has been replaced */
};

/* The plaintext that a thread or goroutine has just handed to its TLS library. */
struct last_plaintext {
    u64 time;
    u64 session;
    u64 length;
};
