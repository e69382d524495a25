/* What passes between the helper and its parent. */
#pragma once

#include <stdatomic.h>

#include "output/helper.h"
#include "privsep/worker.h"

#define HELPER_TITLE "credtrace-net"
#define LINK_MESSAGE_MAX ((size_t)192 << 10)

/* The first byte of each packet from the parent. */
enum link_message {
    LINK_RECORD,       /* a syslog message follows */
    LINK_MINOR_RECORD, /* the same, but it may fill only half the spool */
    LINK_METRICS,      /* the text to serve from now on follows */
    LINK_FINISH,       /* a uint64_t deadline follows */
};

/* Shared memory that the helper writes. Nothing in it can mislead the parent beyond a count. */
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

/* The numbers of the one message on WORKER_SOCKET, whose data is the syslog server's host. */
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

/* The same, as the helper holds it. */
struct link {
    int parent;   /* a SOCK_SEQPACKET socket */
    int listener; /* for metrics, or -1 */
    struct spool *spool;
    struct syslog_target syslog;
    bool lossless;
    struct link_status *status;
};
