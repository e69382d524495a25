/*
 * Owns a client's connection until its protocol is known, and ends its TLS.
 *
 * In some protocols, such as MySQL's and SMTP, the server speaks first. So if the client is silent
 * the greeter dials the destination, and whichever of the two speaks first decides.
 */
#include <errno.h>
#include <event2/event.h>

#include "broker/http/client/client.h"
#include "broker/http/client/sniff.h"
#include "broker/http/http.h"
#include "broker/net/authority.h"
#include "broker/net/dial.h"
#include "broker/tap/tap.h"

static const struct timeval silence = {.tv_usec = 50000};
/* If the destination is dead, a client that is only slow has this long to ask, and be told why. */
#define LAST_CHANCE_S 1

struct greeter {
    struct peer_transport *client;
    struct route route;
    bool is_to_proxy;
    struct event *silence_timer; /* once the client has had to be waited for */
    struct dial *dial;
    struct peer_transport *destination;
};

static struct broker_session *session_of(const struct greeter *greeter)
{
    return greeter->client->all->session;
}

static void stop_probing(struct greeter *greeter)
{
    if (greeter->silence_timer)
        event_free(take_ptr(greeter->silence_timer));
    if (greeter->dial)
        dial_cancel(&greeter->dial);
    transport_close(&greeter->destination, ENDING_CLEAN);
}

static void greeter_free(struct greeter *greeter)
{
    stop_probing(greeter);
    free(greeter->route.host);
    free(greeter);
}

/* cause is NULL if there is nothing to report. */
static void turn_away(struct greeter *greeter, const char *cause, enum transport_ending ending)
{
    if (cause)
        tap_deny_connection(session_of(greeter)->tap, &greeter->route, cause);
    transport_close(&greeter->client, ending);
    greeter_free(greeter);
}

static void start_relay(struct greeter *greeter)
{
    /* Through the caller's proxy itself, a client could reach any host. */
    if (greeter->is_to_proxy) {
        turn_away(greeter, "bad_request", ENDING_ABORT);
        return;
    }
    client_relay(greeter->client, &greeter->route, take_ptr(greeter->destination));
    greeter_free(greeter);
}

static void give_last_chance(struct greeter *greeter)
{
    transport_close(&greeter->destination, ENDING_ABORT);
    greeter->client->deadline = greeter->client->all->now + LAST_CHANCE_S;
}

static void advance_destination(struct peer_transport *destination)
{
    if (destination->unread.len)
        start_relay(destination->owner);
    else if (destination->at_end)
        give_last_chance(destination->owner);
}

static void fail_destination(struct peer_transport *destination, _unused_ int err)
{
    give_last_chance(destination->owner);
}

static void on_dialled(const struct dialled *dialled, _unused_ const struct refusal *failure,
                       void *context)
{
    static const struct transport_handlers handlers = {NULL, advance_destination, fail_destination};

    struct greeter *greeter = context;
    greeter->dial = NULL;
    if (!dialled) {
        give_last_chance(greeter);
        return;
    }
    greeter->destination = transport_new(greeter->client->all, dialled->socket, dialled->tls);
    transport_hand_over(greeter->destination, &handlers, greeter);
}

static void on_silence(_unused_ int fd, _unused_ short what, void *context)
{
    struct greeter *greeter = context;
    struct broker_session *session = session_of(greeter);
    if (!session->revoked && !greeter->client->unread.len)
        greeter->dial =
            dial_start(session->dialer, &greeter->route, DIAL_OTHER, on_dialled, greeter);
}

static void await_first_bytes(struct greeter *greeter)
{
    /* Clients open connections to the web's ports long before they have a request. */
    uint16_t port = greeter->route.port;
    if (greeter->silence_timer || greeter->is_to_proxy || port == 80 || port == 443)
        return;
    greeter->silence_timer =
        require_memory(evtimer_new(session_of(greeter)->events, on_silence, greeter));
    evtimer_add(greeter->silence_timer, &silence);
}

static void start_tls(struct greeter *greeter)
{
    stop_probing(greeter);
    greeter->route.tls = true;
    greeter->client->deadline = greeter->client->all->now + FIRST_BYTES_S;
    SSL *tls = authority_accept(session_of(greeter)->authority, greeter->route.host);
    if (!tls || transport_accept_tls(greeter->client, tls))
        turn_away(greeter, NULL, ENDING_ABORT);
}

static enum client_protocol find_protocol(const struct greeter *greeter)
{
    const struct peer_transport *client = greeter->client;
    /* After a CONNECT, the session that the socket has is the one with the proxy. */
    struct slice chosen =
        greeter->route.tls ? stream_socket_protocol(&client->socket) : (struct slice){0};
    if (slice_is(chosen, "h2"))
        return CLIENT_HTTP2;
    if (slice_starts(chosen, "http/1."))
        return CLIENT_HTTP1;
    enum client_protocol protocol = sniff_protocol(slice_of_buffer(&client->unread));
    if (protocol == CLIENT_UNDECIDED && client->at_end && client->unread.len)
        return CLIENT_OTHER;
    return protocol == CLIENT_TLS && greeter->route.tls ? CLIENT_OTHER : protocol;
}

static void advance(struct peer_transport *client)
{
    struct greeter *greeter = client->owner;
    bool shakes_hands = stream_socket_is_shaking_hands(&client->socket);
    switch (shakes_hands ? CLIENT_UNDECIDED : find_protocol(greeter)) {
    case CLIENT_UNDECIDED:
        if (client->at_end)
            turn_away(greeter, NULL, ENDING_CLEAN);
        else if (!shakes_hands)
            await_first_bytes(greeter);
        return;
    case CLIENT_TLS:
        start_tls(greeter);
        return;
    case CLIENT_OTHER:
        start_relay(greeter);
        return;
    case CLIENT_HTTP1:
        client_serve_http1(client, &greeter->route);
        break;
    case CLIENT_HTTP2:
        client_serve_http2(client, &greeter->route);
        break;
    }
    greeter_free(greeter);
}

static void fail(struct peer_transport *client, int err)
{
    /* The client named another host, or does not trust the broker's certificate. */
    bool is_handshake = err == -EPROTO && stream_socket_is_shaking_hands(&client->socket);
    turn_away(client->owner, is_handshake ? "tls_handshake" : NULL,
              is_handshake ? ENDING_CLEAN : ENDING_ABORT);
}

void client_greet(struct peer_transport *transport, const struct route *route)
{
    static const struct transport_handlers handlers = {NULL, advance, fail};

    struct greeter *greeter = xalloc(sizeof(*greeter));
    greeter->client = transport;
    greeter->route = route_copy(route);
    greeter->route.tls = false;
    greeter->is_to_proxy = route_is_to_proxy(transport->all->session, route);
    transport_hand_over(transport, &handlers, greeter);
    transport->deadline = transport->all->now + FIRST_BYTES_S;
}

void client_serve(struct broker_session *session, int socket, const struct route *route)
{
    struct peer_transport *transport = transport_new(session->transports, socket, NULL);
    if (session->transports->count <= CONNECTIONS_MAX) {
        client_greet(transport, route);
        return;
    }
    tap_deny_connection(session->tap, route, "busy");
    transport_close(&transport, ENDING_ABORT);
}

/* Anyone can connect, so the oldest that has shown no lease makes room for a new one. */
void client_serve_leased(struct broker_session *root, int socket, SSL *tls,
                         const struct route *route)
{
    if (root->transports->count >= UNCHECKED_MAX)
        transports_drop_oldest(root->transports);
    struct peer_transport *transport = transport_new(root->transports, socket, NULL);
    if (tls && transport_accept_tls(transport, tls))
        transport_close(&transport, ENDING_ABORT);
    else
        client_serve_http1(transport, route);
}
