/*
 * The messages, descriptors and shared memory that link the output helper to the rest of credtrace.
 */
#pragma once

#include <stdatomic.h>

#include "output/helper.h"
#include "privsep/worker.h"

#define HELPER_TITLE "credtrace-net"
#define LINK_MESSAGE_MAX ((size_t)192 << 10)

/* The first byte of each packet on LINK_FD_MESSAGES. */
enum link_message {
    LINK_RECORD,       /* a syslog message follows */
    LINK_MINOR_RECORD, /* the same, but it may fill only half the spool */
    LINK_METRICS,      /* the text to serve from now on follows */
    LINK_FINISH,       /* a uint64_t deadline follows */
};

/*
 * Shared memory that the helper writes. It holds only numbers to report, so a compromised helper
 * can do no more than falsify them.
 */
struct link_status {
    _Atomic uint64_t lost;
    _Atomic uint64_t waiting;
    _Atomic int error; /* why the server is out of reach, as an errno, or 0 */
};

/* The descriptors that the helper is given after WORKER_SOCKET, in this order. */
enum link_descriptor {
    LINK_FD_MESSAGES = WORKER_SOCKET + 1,
    LINK_FD_STATUS,
    LINK_FD_LISTENER,
    LINK_FD_SPOOL,
};

/*
 * The helper's settings come as one message on WORKER_SOCKET. These index that message's numbers,
 * and its data is the syslog server's host.
 */
enum link_setting {
    LINK_TRANSPORT,
    LINK_PORT,
    LINK_SPOOL_SIZE, /* or 0 for none */
    LINK_FLAGS,
};

enum link_flag {
    LINK_LOSSLESS = 1 << 0,
    LINK_SERVES_METRICS = 1 << 1,
};

/* The descriptors and settings, as the helper's process holds them. */
struct link {
    int parent;   /* the SOCK_SEQPACKET socket that records and metrics arrive on */
    int listener; /* for metrics, or -1 */
    struct spool *spool;
    struct syslog_target syslog;
    bool lossless;
    struct link_status *status;
};
