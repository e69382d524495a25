/* Records as syslog messages, and the local daemon's socket. The helper does the network. */
#pragma once

#include "base/backlog.h"
#include "base/buffer.h"
#include "output/record.h"

/* What every receiver takes in a datagram, and a little less than where rsyslog cuts. */
#define SYSLOG_UDP_MAX 2048
#define SYSLOG_MAX 8000

enum syslog_transport {
    SYSLOG_NONE,
    SYSLOG_LOCAL,
    SYSLOG_UDP,
    SYSLOG_TCP,
};

struct syslog_target {
    enum syslog_transport transport;
    char *host; /* or the local socket's path; to free */
    uint16_t port;
};

/* Takes what --syslog does. Errors are logged. */
int syslog_target_parse(struct syslog_target *out, const char *text);
/* Appends the message, without framing: RFC 5424, or what the local socket expects. */
void syslog_format(struct buffer *out, const struct record *record,
                   enum syslog_transport transport);
/* Connects when there is something to send, and again once the daemon has restarted. */
struct backlog_sink syslog_local_sink(const char *path);
/* The analyser cannot make sockets, so the supervisor connects for it: to this path alone. */
void syslog_offer_service(const char *path);
