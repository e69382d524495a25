#include "proxy_rig.h"

#include <errno.h>
#include <event2/event.h>
#include <sodium.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/table.h"
#include "broker/auth/auth.h"
#include "broker/grants/grants.h"
#include "broker/http/http.h"
#include "broker/http/io/transport.h"
#include "broker/net/authority.h"
#include "broker/net/gateway.h"
#include "broker/proxy/proxy.h"
#include "broker/tap/records.h"
#include "broker/tap/tap.h"

/* A proxy that needs more rounds than this is spinning. */
#define ROUNDS_MAX 100000

struct rig_dial {
    char *host;
    enum dial_protocol protocol;
    dial_handler *handler; /* NULL once it is cancelled */
    void *context;
};

static struct proxy_rig *current;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(dial_start) __wrap_dial_start;
__typeof__(dial_cancel) __wrap_dial_cancel;
__typeof__(dialer_is_proxy) __wrap_dialer_is_proxy;
__typeof__(gateway_allows) __wrap_gateway_allows;

struct dial *__wrap_dial_start(_unused_ struct dialer *dialer, const struct route *route,
                               enum dial_protocol protocol, dial_handler *handler, void *context)
{
    struct rig_dial *dial = xalloc(sizeof(*dial));
    *dial = (struct rig_dial){xstrdup(route->host), protocol, handler, context};
    return *array_push(&current->dials) = (struct dial *)dial;
}

void __wrap_dial_cancel(struct dial **dial)
{
    ((struct rig_dial *)take_ptr(*dial))->handler = NULL;
}

bool __wrap_dialer_is_proxy(_unused_ const struct dialer *dialer, const char *host,
                            _unused_ uint16_t port)
{
    return !strcmp(host, RIG_PROXY);
}

bool __wrap_gateway_allows(_unused_ const struct gateway *gateway, const char *host,
                           _unused_ uint16_t port)
{
    return host_is_well_formed(host) && strcmp(host, RIG_DENIED) != 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Returns one end, and stores the other. */
static int make_pair(int *other)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends))
        abort();
    *other = ends[1];
    return ends[0];
}

static void answer_dial(struct proxy_rig *rig, struct rig_dial *dial)
{
    if (dial->handler && rig->refuses_dials) {
        dial->handler(NULL, &(struct refusal){502, "unreachable", "Nothing listens there.", 0},
                      dial->context);
    } else if (dial->handler) {
        struct rig_peer *server = *array_push(&rig->servers) = xalloc(sizeof(*server));
        server->host = take_ptr(dial->host);
        server->protocol = dial->protocol;
        dial->handler(&(struct dialled){.socket = make_pair(&server->socket)}, NULL, dial->context);
    }
    free(dial->host);
    free(dial);
}

static void let_pass(struct slice record, void *context)
{
    struct proxy_rig *rig = context;
    struct part_record part;
    if (!record_take(&record, &part, sizeof(part)) || (part.flags & PART_REFUSED))
        return;
    uint32_t *parts = table_peek(rig->parts, KEY(part.exchange))
                          ?: table_put(rig->parts, KEY(part.exchange), xalloc(sizeof(*parts)));
    struct verdict_record verdict = {part.exchange, ++*parts, false};
    broker_link_send(rig->analyser, RECORD_VERDICT, RECORD_PART(verdict), (struct slice){0});
}

/* Returns whether anything happened. */
static bool run_peer(struct rig_peer *peer)
{
    ssize_t sent = peer->unsent.len
                       ? send(peer->socket, peer->unsent.data, peer->unsent.len, MSG_NOSIGNAL)
                       : 0;
    if (sent > 0)
        buffer_drop_front(&peer->unsent, sent);
    if (peer->is_deaf || peer->is_closed)
        return sent > 0;
    char bytes[READ_SIZE];
    ssize_t got = recv(peer->socket, bytes, sizeof(bytes), 0);
    peer->is_closed = !got || (got < 0 && errno != EAGAIN);
    if (got > 0)
        buffer_add(&peer->got, bytes, got);
    return sent > 0 || got > 0;
}

static bool run_link(struct broker_link *from, struct broker_link *to)
{
    bool has_records = broker_link_backlog(from);
    broker_link_flush(from);
    if (broker_link_receive(to))
        abort();
    return has_records;
}

static bool run_round(struct proxy_rig *rig)
{
    struct broker_session *session = &rig->session;
    bool is_busy = rig->dials.count;
    if (is_busy) {
        struct rig_dial *dial = (struct rig_dial *)rig->dials.items[0];
        array_remove(&rig->dials, 0);
        answer_dial(rig, dial);
    }
    array_each(client, &rig->clients)
        is_busy |= run_peer(*client);
    array_each(server, &rig->servers)
        is_busy |= run_peer(*server);
    is_busy |= run_link(session->link, rig->analyser);
    is_busy |= run_link(rig->analyser, session->link);
    event_base_loop(session->events, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    exchanges_sweep(session);
    return event_base_get_max_events(session->events, EVENT_BASE_COUNT_ACTIVE, true) || is_busy;
}

void rig_settle(struct proxy_rig *rig)
{
    for (int rounds = 0, quiet = 0; quiet < 2; rounds++) {
        if (rounds == ROUNDS_MAX)
            abort();
        quiet = run_round(rig) ? 0 : quiet + 1;
    }
}

struct rig_peer *rig_connect(struct proxy_rig *rig, const char *host, uint16_t port)
{
    struct rig_peer *client = *array_push(&rig->clients) = xalloc(sizeof(*client));
    struct route route = {(char *)host, .port = port, .connection = rig->clients.count};
    client_serve(&rig->session, make_pair(&client->socket), &route);
    rig_settle(rig);
    return client;
}

void rig_send(struct proxy_rig *rig, struct rig_peer *peer, struct slice bytes)
{
    buffer_add(&peer->unsent, bytes.data, bytes.len);
    rig_settle(rig);
}

void rig_hang_up(struct proxy_rig *rig, struct rig_peer *peer, int how)
{
    shutdown(peer->socket, how);
    rig_settle(rig);
}

void rig_pass_time(struct proxy_rig *rig, unsigned seconds)
{
    while (seconds--) {
        transports_tick(rig->session.transports);
        if (rig->session.closed ||
            event_base_get_num_events(rig->session.events, EVENT_BASE_COUNT_ACTIVE))
            rig_settle(rig);
    }
}

struct proxy_rig *rig_new(const struct rules *rules)
{
    static struct authority *authority;
    if (!authority && (sodium_init() < 0 || authority_new(&authority)))
        abort();

    struct proxy_rig *rig = current = xalloc(sizeof(*rig));
    struct broker_session *session = &rig->session;
    int analyser;
    *session = (struct broker_session){
        .events = require_memory(event_base_new()),
        .rules = rules,
        .link = broker_link_new(make_pair(&analyser)),
        .started = clock_read(CLOCK_BOOTTIME),
        .filters = proxy_filters,
        .authority = authority,
    };
    session->quotas = quotas_new(session);
    session->auth = auth_state_new(session);
    session->tap = tap_new(session);
    session->transports = transports_new(session);
    event_del(session->transports->ticker);

    rig->analyser = broker_link_new(analyser);
    rig->parts = table_new(SIZE_MAX, free);
    broker_link_handle(rig->analyser, RECORD_PLAINTEXT, let_pass, rig);
    return rig;
}

static void peer_free(struct rig_peer *peer)
{
    close_fd(&peer->socket);
    buffer_free(&peer->unsent);
    buffer_free(&peer->got);
    free(peer->host);
    free(peer);
}

void rig_free(struct proxy_rig **owner)
{
    struct proxy_rig *rig = take_ptr(*owner);
    struct broker_session *session = &rig->session;
    transports_free(&session->transports);
    tap_free(&session->tap);
    auth_state_free(&session->auth);
    quotas_free(&session->quotas);
    keyring_free(&session->keyring);
    broker_link_free(&session->link);
    event_base_free(session->events);

    array_each(dial, &rig->dials)
        answer_dial(rig, (struct rig_dial *)*dial);
    array_each(client, &rig->clients)
        peer_free(*client);
    array_each(server, &rig->servers)
        peer_free(*server);
    array_free(&rig->dials);
    array_free(&rig->clients);
    array_free(&rig->servers);
    table_free(&rig->parts);
    broker_link_free(&rig->analyser);
    free(rig);
    current = NULL;
}
