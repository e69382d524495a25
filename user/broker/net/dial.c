/*
 * A dial goes through these steps, and skips those that it has no need of: find the addresses of
 * the destination or of the caller's proxy, connect, start TLS with the proxy, ask the proxy for a
 * tunnel, and start TLS with the destination.
 */
#include <errno.h>
#include <event2/event.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdarg.h>
#include <stdio.h>

#include "broker/net/addresses.h"
#include "broker/net/authority.h"
#include "broker/net/connector.h"
#include "broker/net/dialer.h"
#include "broker/net/lookup.h"
#include "broker/net/policy.h"
#include "broker/net/trust.h"
#include "broker/net/tunnel.h"

#define DIAL_SECONDS 20
#define SENTENCE_MAX 1024
/* With room for several records, an inner session leaves no bytes waiting in the outer one. */
#define NESTED_READ_SIZE ((size_t)64 << 10)

enum {
    STATUS_FORBIDDEN = 403,
    STATUS_BAD_GATEWAY = 502,
    STATUS_UNAVAILABLE = 503,
    STATUS_TIMEOUT = 504,
};

typedef void dial_step(struct dial *dial);

struct dial {
    struct dialer *dialer;
    char *host;
    uint16_t port;
    bool wants_tls;
    enum dial_protocol protocol;
    const struct outer_proxy *proxy; /* or NULL */
    dial_handler *handler;
    void *context;

    struct event *deadline;
    struct event *ready; /* runs the step */
    dial_step *step;
    dial_step *after_handshake;
    struct lookup_waiter waiter;
    struct connector *connector;
    struct proxy_tunnel tunnel;
    char resolved[ADDRESS_TEXT_MAX]; /* the destination, for a proxy that takes no name */
    int socket;
    SSL *tls; /* the innermost session, which owns any other */
};

static void find_addresses(struct dial *dial);

static void hang_up(struct dial *dial)
{
    event_del(dial->ready);
    lookup_cancel(&dial->waiter);
    connector_free(&dial->connector);
    tunnel_free(&dial->tunnel);
    SSL_free(take_ptr(dial->tls));
    close_fd(&dial->socket);
    dial->socket = -1;
}

void dial_cancel(struct dial **dial)
{
    struct dial *cancelled = take_ptr(*dial);
    /* A dial whose handler is running frees itself. */
    if (!cancelled || !cancelled->handler)
        return;
    hang_up(cancelled);
    event_free(cancelled->ready);
    event_free(cancelled->deadline);
    free(cancelled->host);
    free(cancelled);
}

static void report(struct dial *dial, const struct dialled *dialled, const struct refusal *failure)
{
    dial_handler *handler = take_ptr(dial->handler);
    handler(dialled, failure, dial->context);
    dial->handler = handler;
    dial_cancel(&dial);
}

static bool is_relay(const struct dial *dial)
{
    return dial->protocol == DIAL_OTHER && !dial->wants_tls;
}

/*
 * Few programs send other protocols than HTTP through a proxy, and many proxies tunnel only to port
 * 443. So a relay that the proxy turns down is dialled directly, as it would be without the broker.
 */
static bool fall_back(struct dial *dial)
{
    if (!is_relay(dial) || !dial->proxy || !outer_proxy_speaks_http(dial->proxy))
        return false;
    hang_up(dial);
    dial->proxy = NULL;
    find_addresses(dial);
    return true;
}

static void refuse(struct dial *dial, int status, const char *cause, const char *reason)
{
    _cleanup_(buffer_free) struct buffer sentence = {0};
    buffer_add_text(&sentence, "The broker cannot reach ");
    format_endpoint(&sentence, dial->host, dial->port);
    if (dial->proxy)
        buffer_format(&sentence, " through the proxy in $%s", dial->proxy->variable);
    buffer_format(&sentence, ": %s.", reason);
    report(dial, NULL,
           &(struct refusal){.status = status, .cause = cause, .sentence = sentence.data});
}

_printf_(4, 5) static void fail(struct dial *dial, int status, const char *cause,
                                const char *format, ...)
{
    char reason[SENTENCE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    ERR_clear_error();
    if (!fall_back(dial))
        refuse(dial, status, cause, reason);
}

static void on_deadline(_unused_ int fd, _unused_ short what, void *context)
{
    refuse(context, STATUS_TIMEOUT, "dial_timeout", "no answer came in time");
}

static void run_step(_unused_ int fd, _unused_ short what, void *context)
{
    struct dial *dial = context;
    dial->step(dial);
}

static void await_socket(struct dial *dial, short what, dial_step *step)
{
    dial->step = step;
    event_assign(dial->ready, dial->dialer->session->events, dial->socket, what, run_step, dial);
    event_add(dial->ready, NULL);
}

/* A proxy that speaks HTTP is sent plain requests as they are. Many refuse a tunnel to port 80. */
static bool needs_tunnel(const struct dial *dial)
{
    return dial->proxy &&
           (dial->wants_tls || is_relay(dial) || !outer_proxy_speaks_http(dial->proxy));
}

static void succeed(struct dial *dial)
{
    struct dialled dialled = {.socket = take_fd(dial->socket), .tls = take_ptr(dial->tls)};
    if (dial->proxy && !needs_tunnel(dial))
        dialled.proxy_login = buffer_text(&dial->proxy->authorization);
    report(dial, &dialled, NULL);
}

/* After a call on the socket or its session did nothing: what to wait for, or 0 if it failed. */
static short wanted_event(const struct dial *dial, int result, short direction)
{
    if (!dial->tls)
        return result < 0 && errno == EAGAIN ? direction : 0;
    int error = SSL_get_error(dial->tls, result);
    return (short)(error == SSL_ERROR_WANT_READ    ? EV_READ
                   : error == SSL_ERROR_WANT_WRITE ? EV_WRITE
                                                   : 0);
}

static void shake_hands(struct dial *dial)
{
    ERR_clear_error();
    int result = SSL_do_handshake(dial->tls);
    if (result == 1)
        return dial->after_handshake(dial);
    short what = wanted_event(dial, result, 0);
    if (what)
        return await_socket(dial, what, shake_hands);

    long verdict = SSL_get_verify_result(dial->tls);
    if (verdict != X509_V_OK)
        return fail(dial, STATUS_BAD_GATEWAY, "bad_certificate",
                    "the certificate is not trusted (%s). To trust a private CA, start credtrace "
                    "with SSL_CERT_FILE set",
                    X509_verify_cert_error_string(verdict));
    fail(dial, STATUS_BAD_GATEWAY, "tls_failed", "the TLS handshake failed (%s)",
         ERR_reason_error_string(ERR_peek_error()) ?: "the connection was closed");
}

static void start_tls(struct dial *dial, const char *host, const char *alpn, dial_step *next)
{
    SSL *tls = trust_connect(dial->dialer->trust, host, alpn);
    if (!tls)
        return fail(dial, STATUS_BAD_GATEWAY, "tls_failed", "TLS cannot name that host");
    BIO *transport = require_memory(dial->tls ? BIO_new(BIO_f_ssl())
                                              : BIO_new_socket(dial->socket, BIO_NOCLOSE));
    if (dial->tls) {
        BIO_set_ssl(transport, dial->tls, BIO_CLOSE);
        SSL_set_read_ahead(tls, true);
        SSL_set_default_read_buffer_len(tls, NESTED_READ_SIZE);
    }
    SSL_set_bio(tls, transport, transport);
    dial->tls = tls;
    dial->after_handshake = next;
    shake_hands(dial);
}

static void greet_destination(struct dial *dial)
{
    static const char *const offers[] = {
        [DIAL_ANY_HTTP] = ALPN_ANY_HTTP,
        [DIAL_HTTP1] = ALPN_HTTP1,
        [DIAL_OTHER] = "",
        [DIAL_STORE] = "",
    };
    if (dial->wants_tls)
        start_tls(dial, dial->host, offers[dial->protocol], succeed);
    else
        succeed(dial);
}

static int send_to_proxy(struct dial *dial)
{
    struct buffer *out = &dial->tunnel.out;
    int sent = dial->tls ? SSL_write(dial->tls, out->data, (int)out->len)
                         : (int)send(dial->socket, out->data, out->len, MSG_NOSIGNAL);
    buffer_drop_front(out, MAX(sent, 0));
    return sent;
}

static int receive_from_proxy(struct dial *dial, int wanted)
{
    char bytes[64];
    wanted = MIN(wanted, (int)sizeof(bytes));
    int got =
        dial->tls ? SSL_read(dial->tls, bytes, wanted) : (int)recv(dial->socket, bytes, wanted, 0);
    buffer_add(&dial->tunnel.in, bytes, MAX(got, 0));
    return got;
}

static void negotiate_tunnel(struct dial *dial)
{
    int wanted;
    while ((wanted = tunnel_advance(&dial->tunnel)) > 0) {
        ERR_clear_error();
        short direction = dial->tunnel.out.len ? EV_WRITE : EV_READ;
        int moved = direction == EV_WRITE ? send_to_proxy(dial) : receive_from_proxy(dial, wanted);
        if (moved > 0)
            continue;
        short what = wanted_event(dial, moved, direction);
        if (what)
            return await_socket(dial, what, negotiate_tunnel);
        return fail(dial, STATUS_BAD_GATEWAY, "proxy_failed", "the proxy closed the connection");
    }
    if (wanted < 0)
        return fail(dial, STATUS_BAD_GATEWAY, "proxy_failed", "the proxy %s", dial->tunnel.problem);
    greet_destination(dial);
}

static void open_tunnel(struct dial *dial)
{
    if (!needs_tunnel(dial))
        return greet_destination(dial);
    tunnel_begin(&dial->tunnel, dial->proxy, *dial->resolved ? dial->resolved : dial->host,
                 dial->port);
    negotiate_tunnel(dial);
}

static void on_connected(int socket, void *context)
{
    struct dial *dial = context;
    connector_free(&dial->connector);
    if (socket < 0)
        return fail(dial, STATUS_BAD_GATEWAY, "unreachable", "%s", strerror(-socket));
    dial->socket = socket;
    if (dial->proxy && dial->proxy->scheme == PROXY_HTTPS)
        start_tls(dial, dial->proxy->host, ALPN_HTTP1, open_tunnel);
    else
        open_tunnel(dial);
}

static bool seeks_proxy(const struct dial *dial)
{
    return dial->proxy && (dial->proxy->scheme != PROXY_SOCKS4 || *dial->resolved);
}

static void keep_for_proxy(struct dial *dial, const struct address_list *addresses)
{
    size_t at = 0;
    while (at < addresses->count && !address_is_v4(&addresses->items[at]))
        at++;
    if (at == addresses->count)
        return fail(dial, STATUS_BAD_GATEWAY, "no_address", "SOCKS 4 needs an IPv4 address");
    address_format(&addresses->items[at], dial->resolved);
    find_addresses(dial);
}

static void connect_to(struct dial *dial, const struct address_list *addresses)
{
    if (dial->proxy && !seeks_proxy(dial))
        return keep_for_proxy(dial, addresses);
    dial->connector =
        connector_start(dial->dialer->session->events, addresses,
                        dial->proxy ? dial->proxy->port : dial->port, on_connected, dial);
}

static enum address_policy policy_of(const struct dial *dial)
{
    bool is_own = seeks_proxy(dial) || dial->protocol == DIAL_STORE;
    return is_own ? ADDRESSES_ANY : dial->dialer->session->address_policy;
}

static bool may_dial(const struct dial *dial, const struct address *address)
{
    const struct rules *rules = dial->dialer->session->rules;
    if (policy_of(dial) == ADDRESSES_GRANTED)
        return policy_grants_address(rules, dial->host, address, dial->port);
    return policy_of(dial) == ADDRESSES_ANY ||
           policy_allows_answer(rules, dial->host, address, dial->port);
}

/* The addresses that are checked here are the ones that are dialled, so they cannot change. */
static void on_answer(struct lookup_waiter *waiter, const struct address_list *addresses,
                      const char *problem)
{
    struct dial *dial = container_of(waiter, struct dial, waiter);
    if (!addresses->count)
        return fail(dial, STATUS_BAD_GATEWAY, "no_address", "%s", problem);

    struct address_list allowed = {0};
    for (size_t i = 0; i < addresses->count; i++) {
        if (may_dial(dial, &addresses->items[i]))
            address_list_add(&allowed, &addresses->items[i]);
    }
    if (allowed.count)
        return connect_to(dial, &allowed);
    char text[ADDRESS_TEXT_MAX];
    address_format(&addresses->items[0], text);
    fail(dial, STATUS_FORBIDDEN, "internal_address",
         "the name leads to %s, which is not a public address. If that is meant, %s %s", text,
         policy_of(dial) == ADDRESSES_GRANTED ? "give its grant the host" : "add --allow", text);
}

/* No owner of a domain chooses these, so under `run` they need no check. */
static bool find_without_dns(const char *host, struct address_list *addresses)
{
    if (address_parse(&addresses->items[0], host)) {
        addresses->count = 1;
    } else if (host_is_loopback(host)) {
        addresses->items[addresses->count++] = address_constant("127.0.0.1");
        addresses->items[addresses->count++] = address_constant("::1");
    }
    return addresses->count || hosts_file_find(host, addresses);
}

static void find_addresses(struct dial *dial)
{
    if (dial->dialer->session->revoked)
        return refuse(dial, STATUS_FORBIDDEN, "revoked", "the sandbox has been revoked");
    const char *host = seeks_proxy(dial) ? dial->proxy->host : dial->host;
    struct address_list fixed = {0};
    if (find_without_dns(host, &fixed))
        return policy_of(dial) == ADDRESSES_GRANTED ? on_answer(&dial->waiter, &fixed, NULL)
                                                    : connect_to(dial, &fixed);

    const struct address_list *recalled = lookup_recall(dial->dialer->lookups, host);
    if (recalled)
        on_answer(&dial->waiter, recalled, NULL);
    else if (lookup_start(dial->dialer->lookups, host, &dial->waiter))
        refuse(dial, STATUS_UNAVAILABLE, "too_many_lookups", "too many names are being looked up");
}

struct dial *dial_start(struct dialer *dialer, const struct route *route,
                        enum dial_protocol protocol, dial_handler *handler, void *context)
{
    struct event_base *events = dialer->session->events;
    enum proxy_use use = route->tls || protocol == DIAL_OTHER ? PROXY_FOR_HTTPS : PROXY_FOR_HTTP;
    struct dial *dial = xalloc(sizeof(*dial));
    *dial = (struct dial){
        .dialer = dialer,
        .host = xstrdup(route->host),
        .port = route->port,
        .wants_tls = route->tls,
        .protocol = protocol,
        .proxy = protocol == DIAL_STORE
                     ? NULL
                     : outer_proxies_choose(&dialer->proxies, use, route->host, route->port),
        .handler = handler,
        .context = context,
        .deadline = require_memory(evtimer_new(events, on_deadline, dial)),
        .ready = require_memory(evtimer_new(events, run_step, dial)),
        .step = find_addresses,
        .waiter.handler = on_answer,
        .socket = -1,
    };
    evtimer_add(dial->deadline, &(struct timeval){.tv_sec = DIAL_SECONDS});
    event_active(dial->ready, EV_TIMEOUT, 0);
    return dial;
}
