#include "broker/net/gateway.h"

#include <errno.h>
#include <event2/event.h>
#include <unistd.h>

#include "broker/net/acceptor.h"
#include "broker/net/datagram.h"
#include "broker/net/dial.h"
#include "broker/net/name_server.h"
#include "broker/net/policy.h"
#include "broker/tap/tap.h"
#include "protocols/wire.h"

#define BATCH_MAX 32
#define IPV4_HEADER_WORDS 0x0f

struct gateway {
    struct broker_session *session;
    client_handler *handler;
    struct made_up_names *names;
    struct name_server *name_server;
    ARRAY(struct event *) sockets; /* each owns its socket */
    uint64_t connections;
    struct acceptor acceptor;
};

void gateway_free(struct gateway **gateway)
{
    if (!*gateway)
        return;
    array_each(event, &(*gateway)->sockets) {
        int socket = event_get_fd(*event);
        event_free(*event);
        close(socket);
    }
    array_free(&(*gateway)->sockets);
    close_fd(&(*gateway)->acceptor.spare);
    name_server_free(&(*gateway)->name_server);
    made_up_free(&(*gateway)->names);
    free(take_ptr(*gateway));
}

bool gateway_allows(const struct gateway *gateway, const char *host, uint16_t port)
{
    return port != PORT_ANY && policy_allows_host(gateway->session, host, port);
}

/* A reset tells the client that it failed, where a plain close could pass for an empty answer. */
static void deny(struct gateway *gateway, int socket, const struct route *route, const char *cause)
{
    tap_deny_connection(gateway->session->tap, route, cause);
    setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = true},
               sizeof(struct linger));
    close(socket);
}

static char *name_host(struct gateway *gateway, const struct address *address)
{
    char text[ADDRESS_TEXT_MAX];
    return xstrdup(made_up_find(gateway->names, address) ?: address_format(address, text));
}

static void admit(struct acceptor *acceptor, int socket, const struct socket_address *client,
                  bool has_room)
{
    struct gateway *gateway = container_of(acceptor, struct gateway, acceptor);
    uint16_t client_port = socket_address_port(client);
    struct broker_session *session = gateway->session;
    struct socket_address dialled = SOCKET_ADDRESS_EMPTY;
    getsockname(socket, &dialled.any, &dialled.len);
    struct route route = {
        .port = socket_address_port(&dialled),
        .connection = ++gateway->connections,
        .address = socket_address_host(&dialled),
        .client_port = client_port,
    };
    _cleanup_free_ char *host = route.host = name_host(gateway, &route.address);

    if (!has_room)
        deny(gateway, socket, &route, "too_many_connections");
    else if (route.port == DNS_SERVER_PORT)
        name_server_add_stream(gateway->name_server, socket, client_port);
    else if (session->revoked)
        deny(gateway, socket, &route, "revoked");
    else if (gateway_allows(gateway, host, route.port) ||
             dialer_is_proxy(session->dialer, host, route.port))
        gateway->handler(session, socket, &route);
    else
        deny(gateway, socket, &route, "not_allowed");
}

struct gateway *gateway_new(struct broker_session *session, client_handler *handler)
{
    struct gateway *gateway = xalloc(sizeof(*gateway));
    gateway->session = session;
    gateway->handler = handler;
    gateway->names = made_up_new(session);
    gateway->name_server = name_server_new(session->events, gateway->names);
    gateway->acceptor = (struct acceptor){admit, -1};
    return gateway;
}

static void on_queries(int socket, _unused_ short what, void *context)
{
    struct gateway *gateway = context;
    name_server_read_datagrams(gateway->name_server, socket);
}

/* Clients try QUIC at an allowed host before they turn to TCP, which is not worth a report. */
static void report_datagram(struct gateway *gateway, const struct gateway_datagram *datagram)
{
    struct wire packet = {.data = (const uint8_t *)datagram->bytes, .len = datagram->len};
    if (datagram->sender.any.sa_family == AF_INET && packet.len)
        wire_take(&packet, (packet.data[0] & IPV4_HEADER_WORDS) * sizeof(uint32_t));
    struct route route = {.address = datagram_destination(datagram)};
    route.client_port = wire_number(&packet, 2);
    route.port = wire_number(&packet, 2);
    _cleanup_free_ char *host = route.host = name_host(gateway, &route.address);
    if (route.port != DNS_SERVER_PORT && !gateway_allows(gateway, host, route.port))
        tap_deny_datagram(gateway->session->tap, &route);
}

static void on_datagrams(int socket, _unused_ short what, void *context)
{
    struct gateway_datagram datagram;
    for (int count = 0; count < BATCH_MAX && datagram_receive(&datagram, socket); count++)
        report_datagram(context, &datagram);
}

int gateway_add_socket(struct gateway *gateway, int socket)
{
    _cleanup_close_ int owned = socket;
    int type;
    if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}))
        return -errno;
    event_callback_fn handler = type == SOCK_STREAM  ? acceptor_accept
                                : type == SOCK_DGRAM ? on_queries
                                                     : on_datagrams;
    void *context = type == SOCK_STREAM ? (void *)&gateway->acceptor : gateway;
    struct event *event = require_memory(event_new(gateway->session->events, take_fd(owned),
                                                   EV_READ | EV_PERSIST, handler, context));
    *array_push(&gateway->sockets) = event;
    return event_add(event, NULL) ? -EIO : 0;
}
