/* The proxy's process, and the source process that serves it, as the supervisor sees them. */
#pragma once

#include "broker/proxy/messages.h"
#include "broker/source/process.h"
#include "rules/rules.h"

#define PROXY_NAME "credtrace-proxy"

struct proxy_process {
    struct worker worker;
    struct worker sources; /* it runs only if there can be sources */
    int link;              /* the analyser's end of the link, until the analyser has it */
};

struct proxy_settings {
    const struct rules *rules;
    struct source_settings caller;
    bool learns;
};

/* Does not wait for the proxy. Errors, here and below, are logged. */
int proxy_process_start(struct proxy_process *proxy, const struct proxy_settings *settings);

/* For `run`. Waits until the proxy is confined, and appends its CA's certificate as PEM. */
int proxy_process_await_certificate(struct proxy_process *proxy, struct buffer *certificate);
/*
 * Hands over the sandbox's sockets. Close them afterwards: they must die with the proxy. Appends
 * "NAME=decoy" for each source.
 */
int proxy_process_serve(struct proxy_process *proxy, const fd_list *sockets, const char *sandbox,
                        struct strings *variables);

/* For `credtrace broker`, which makes its own batches. A failure shows in the batch's answer. */
void proxy_process_send(const struct proxy_process *proxy, const struct ipc_message *order);
void proxy_process_send_rules(const struct proxy_process *proxy, const struct rules *rules,
                              bool learns);
/* Waits for the answer to a batch, and passes on the log lines that come first. */
int proxy_process_await_answer(const struct proxy_process *proxy, struct ipc_message *answer);

/* Tells the proxy to deliver what it has been sent, and then to end. Does not wait. */
void proxy_process_finish(const struct proxy_process *proxy);
void proxy_process_stop(struct proxy_process *proxy);
