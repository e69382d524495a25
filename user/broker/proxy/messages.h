/* What the supervisor and the proxy say to each other before the command starts, in this order. */
#pragma once

#include "privsep/worker.h"

/* The descriptor on which the proxy finds its link to the analyser. */
#define PROXY_LINK (WORKER_SOCKET + 1)

enum proxy_message {
    PROXY_RULES,       /* numbers[0]: whether to learn. data: each rule file's text, as strings */
    PROXY_DIALER,      /* data: as dialer_gather_settings() makes it */
    PROXY_CERTIFICATE, /* from the proxy. data: PEM */
    PROXY_SOCKET,      /* fd: one of the sandbox's sockets */
    PROXY_SERVE,       /* there are no more. The proxy answers with the same type */
    PROXY_LOG,         /* from the proxy, before either answer. numbers[0]: the level */
};
