#include "broker/net/connector.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "broker/net/addresses.h"

/* A destination that vanishes in the middle of a quiet stream is noticed within two minutes. */
#define KEEPALIVE_IDLE_SECONDS 60
#define KEEPALIVE_INTERVAL_SECONDS 10
#define KEEPALIVE_PROBES 6

static const struct timeval attempt_delay = {.tv_usec = 250 * 1000};

struct connector {
    struct event_base *events;
    struct address_list addresses;
    uint16_t port;
    struct event *attempts[HOST_ADDRESSES_MAX]; /* each owns its socket */
    size_t started;
    size_t pending;
    struct event *next;
    int error;
    connector_handler *handler;
    void *context;
};

static int take_socket(struct event **attempt)
{
    int socket = event_get_fd(*attempt);
    event_free(take_ptr(*attempt));
    return socket;
}

void connector_free(struct connector **connector)
{
    if (!*connector)
        return;
    for (size_t i = 0; i < (*connector)->started; i++) {
        if ((*connector)->attempts[i])
            close(take_socket(&(*connector)->attempts[i]));
    }
    event_free((*connector)->next);
    free(take_ptr(*connector));
}

/* A family that the machine lacks says less about the host than any other failure does. */
static void note_error(struct connector *connector, int error)
{
    if (!connector->error ||
        (error != ENETUNREACH && error != EAFNOSUPPORT && error != EADDRNOTAVAIL))
        connector->error = error;
}

static void set_options(int socket)
{
    static const int options[][3] = {
        {SOL_TCP, TCP_NODELAY, true},
        {SOL_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS},
        {SOL_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS},
        {SOL_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES},
        {SOL_SOCKET, SO_KEEPALIVE, true},
    };
    for (size_t i = 0; i < ARRAY_SIZE(options); i++)
        setsockopt(socket, options[i][0], options[i][1], &options[i][2], sizeof(int));
}

static void on_attempt_ended(int fd, _unused_ short what, void *context)
{
    struct connector *connector = context;
    struct event **attempt = connector->attempts;
    while (!*attempt || event_get_fd(*attempt) != fd)
        attempt++;
    _cleanup_close_ int socket = take_socket(attempt);
    connector->pending--;

    int error = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)}))
        error = errno;
    if (error) {
        note_error(connector, error);
        event_active(connector->next, EV_TIMEOUT, 0);
        return;
    }
    set_options(socket);
    connector->handler(take_fd(socket), connector->context);
}

static int start_attempt(struct connector *connector, size_t index)
{
    /* Linux takes 0.0.0.0 and :: for the loopback, which no check of the address has allowed. */
    if (address_is_wildcard(&connector->addresses.items[index]))
        return -EADDRNOTAVAIL;
    struct socket_address peer =
        socket_address_make(&connector->addresses.items[index], connector->port);
    _cleanup_close_ int fd =
        socket(peer.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, &peer.any, peer.len) && errno != EINPROGRESS))
        return -errno;
    connector->attempts[index] = require_memory(
        event_new(connector->events, take_fd(fd), EV_WRITE, on_attempt_ended, connector));
    event_add(connector->attempts[index], NULL);
    connector->pending++;
    return 0;
}

static void try_next(_unused_ int fd, _unused_ short what, void *context)
{
    struct connector *connector = context;
    while (connector->started < connector->addresses.count) {
        int err = start_attempt(connector, connector->started++);
        if (!err) {
            evtimer_add(connector->next, &attempt_delay);
            return;
        }
        note_error(connector, -err);
    }
    if (!connector->pending)
        connector->handler(-(connector->error ?: EHOSTUNREACH), connector->context);
}

static void alternate_families(struct address_list *list)
{
    for (size_t at = 1; at < list->count; at++) {
        size_t other = at;
        while (other < list->count &&
               address_is_v4(&list->items[other]) == address_is_v4(&list->items[at - 1]))
            other++;
        if (other == list->count)
            return;
        struct address moved = list->items[other];
        memmove(&list->items[at + 1], &list->items[at], (other - at) * sizeof(moved));
        list->items[at] = moved;
    }
}

struct connector *connector_start(struct event_base *events, const struct address_list *addresses,
                                  uint16_t port, connector_handler *handler, void *context)
{
    struct connector *connector = xalloc(sizeof(*connector));
    *connector = (struct connector){
        .events = events,
        .addresses = *addresses,
        .port = port,
        .next = require_memory(evtimer_new(events, try_next, connector)),
        .handler = handler,
        .context = context,
    };
    alternate_families(&connector->addresses);
    event_active(connector->next, EV_TIMEOUT, 0);
    return connector;
}
