/*
 * Opens connections to destinations. It resolves a name once, checks the address and dials that,
 * or goes through the caller's own proxy. It verifies certificates against the caller's trust.
 */
#pragma once

#include <openssl/types.h>

#include "broker/exchange/exchange.h"

struct dial;

enum dial_protocol {
    DIAL_ANY_HTTP, /* offers h2 and http/1.1 */
    DIAL_HTTP1,
    DIAL_OTHER, /* offers nothing */
    DIAL_STORE, /* likewise, for the broker's own store: directly, and at any address */
};

struct dialled {
    int socket; /* non-blocking. The handler takes it over, and the session too */
    SSL *tls;   /* after its handshake; or NULL */
    /*
     * For plain HTTP through the caller's proxy, which gets absolute URLs. The value of the
     * Proxy-Authorization header to send, or "" for none. Otherwise NULL.
     */
    const char *proxy_login;
};

/* Exactly one of the two is NULL. It is never called from within dial_start(). */
typedef void dial_handler(const struct dialled *dialled, const struct refusal *failure,
                          void *context);

/*
 * In the supervisor: appends what dialer_new() needs of the caller's environment, such as its proxy
 * variables and the certificates that it trusts. Errors are logged.
 */
int dialer_gather_settings(const struct strings *environment, uid_t uid, gid_t gid,
                           struct buffer *settings);
/* It runs in the confined proxy. Errors are logged. */
int dialer_new(struct dialer **out, struct broker_session *session, struct slice settings);
void dialer_free(struct dialer **dialer);

/* Only the route's host, port and tls count. The dial frees itself after its handler returns. */
struct dial *dial_start(struct dialer *dialer, const struct route *route,
                        enum dial_protocol protocol, dial_handler *handler, void *context);
void dial_cancel(struct dial **dial);
/* Whether this is the caller's own proxy, which the broker stands in for inside the sandbox. */
bool dialer_is_proxy(const struct dialer *dialer, const char *host, uint16_t port);
