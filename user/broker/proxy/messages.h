/*
 * What the supervisor and the proxy say to each other. The supervisor sends its orders in batches,
 * and the proxy answers each batch once.
 *
 *   run     RULES DIALER CERTIFICATE, and then SOCKET… OFFERS SERVE
 *   broker  RULES DIALER SERVICE AUTHORITY JOURNAL… SOCKET TLS OFFERS SERVE
 *   reload  RULES TLS OFFERS SERVE
 */
#pragma once

#include "privsep/ipc.h"
#include "privsep/worker.h"

/* The descriptors on which the proxy finds its links to the analyser and the source process. */
#define PROXY_LINK (WORKER_SOCKET + 1)
#define PROXY_SOURCE_LINK (WORKER_SOCKET + 2)

enum proxy_message {
    PROXY_RULES,     /* numbers[0]: whether to learn. data: each rule file's text, as strings */
    PROXY_DIALER,    /* data: as dialer_gather_settings() makes it */
    PROXY_SERVICE,   /* data: a string for each enum service_setting, which is empty if unset */
    PROXY_AUTHORITY, /* data: as authority_save() makes it */
    PROXY_TLS,       /* data: as listener_tls_new() takes it, or empty */
    PROXY_OFFERS,  /* data: the catalogue of sources, and for `run` the sandbox's id, as strings */
    PROXY_JOURNAL, /* fd: one of the two files */
    PROXY_SOCKET,  /* fd: the broker's listener, or one of the sandbox's sockets */

    /* Each of these two ends a batch, and is the type of its answer. */
    PROXY_CERTIFICATE, /* The answer's data is the CA's, as PEM */
    PROXY_SERVE,       /* The answer's data is "NAME=decoy" for each source of `run`, as strings */
    PROXY_LOG,         /* from the proxy, before an answer. numbers[0]: the level */
};

enum service_setting {
    SETTING_STATE_DIRECTORY,
    SETTING_URL,
    SETTING_STORE,
    SETTING_STORE_PASSWORD,
    SERVICE_SETTINGS,
};

/* One batch, as the proxy receives it. */
struct proxy_orders {
    struct ipc_message by_type[PROXY_JOURNAL];
    fd_list journals, sockets;
    enum proxy_message last;
};

/* Waits for a whole batch. Until it is answered, log lines go to the supervisor. */
int proxy_orders_receive(struct proxy_orders *orders);
/* Returns the result, or the error of sending it. */
int proxy_orders_answer(const struct proxy_orders *orders, int result, struct buffer data);
void proxy_orders_free(struct proxy_orders *orders);
