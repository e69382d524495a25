/* The proxy's process, as the supervisor sees it. */
#pragma once

#include "base/buffer.h"
#include "privsep/worker.h"

#define PROXY_NAME "credtrace-proxy"

struct proxy_process {
    struct worker worker;
    int link; /* the analyser's end of the link, until the analyser has it */
};

struct proxy_settings {
    const struct strings *rule_files; /* the text of each that the user added */
    const struct strings *environment;
    uid_t uid; /* the caller's */
    gid_t gid;
    bool learns;
};

/* Does not wait for the proxy. Errors, here and below, are logged. */
int proxy_process_start(struct proxy_process *proxy, const struct proxy_settings *settings);
/* Waits until the proxy is confined, and appends its CA's certificate as PEM. Call it once. */
int proxy_process_await_certificate(struct proxy_process *proxy, struct buffer *certificate);
/* Hands over the sandbox's sockets. Close them afterwards: they must die with the proxy. */
int proxy_process_serve(struct proxy_process *proxy, const fd_list *sockets);
/* Tells the proxy to deliver what it has been sent, and then to end. Does not wait. */
void proxy_process_finish(const struct proxy_process *proxy);
void proxy_process_stop(struct proxy_process *proxy);
