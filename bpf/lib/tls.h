/* What the sensor remembers in order to tie TLS plaintext to the socket that it leaves by. */
#pragma once

#include "lib/kernel.h"
#include "probes.h"
#include "wire.h"

struct tls_process {
    bool uses_tls; /* through a library's write function */
    bool uses_go_tls;
    bool seals; /* its plaintext is seen a record at a time, as it is encrypted */
};

struct tls_socket {
    u64 session; /* the address of the session whose records it carries, or 0 */
    u64 hello;   /* a hash of the random bytes in the hello that it sent, or 0 */
    struct tls_records records;
};

/* The last call of a library's write function. The library need not have taken all of it. */
struct tls_offer {
    u64 end; /* of the buffer */
    u64 length;
    u64 head;    /* a digest of the first bytes */
    u64 second;  /* a digest of the bytes that would start its second record */
    u64 carried; /* at least as much as the socket has been given of it */
    u64 stack;   /* the stack pointer at the call, or 0 */
    u64 return_address;
    u32 thread;
    bool direct; /* the library wrote to the socket during the call */
};

struct tls_session {
    u64 id;           /* user space's name for it: unlike its address, never used again */
    u64 socket;       /* its inode number, or 0 until a write has claimed the plaintext */
    u64 hello;        /* that of the socket which alone may claim it, or 0 */
    u64 first_length; /* of the first call, which the first record comes from */
    struct tls_offer offer;
    u32 fd;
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
