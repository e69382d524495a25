#include "observe/stage/connection.h"
#include "observe/connections/budgets.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "name_filter.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"

/* No sensor sees a socket close, so the table is always about to be full. That loses nothing. */
#define RUN_CONNECTIONS 2048
#define MONITOR_CONNECTIONS 8192
/* By then a connection is closed, if all who could have had it have exited. */
#define ORPHAN_LIFETIME MINUTE
#define PROGRAMS_WARNED_OF 64

static void free_connection(void *value)
{
    struct connection *connection = value;
    family_release(connection->family);
    http_stream_free(&connection->wire.http);
    http_stream_free(&connection->plain.http);
    array_each(reader, &connection->raw_readers)
        content_free(&reader->content);
    array_free(&connection->raw_readers);
    budget_release(&connection->budget);
    unfinished_key_free(&connection->unfinished_key);
    fingerprints_free(&connection->sighted);
    fingerprints_free(&connection->logins);
    buffer_free(&connection->query);
    buffer_free(&connection->reply);
    char *strings[] = {connection->sandbox,     connection->socket_path, connection->sni,
                       connection->host,        connection->target,      connection->method,
                       connection->path,        connection->signed_by,   connection->route.relay,
                       connection->route.target};
    for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
        free(strings[i]);
    free(connection);
}

void connections_init(struct observer *observer)
{
    size_t limit = observer->only ? RUN_CONNECTIONS : MONITOR_CONNECTIONS;
    observer->connections = table_named("stage_connections", table_new(limit, free_connection));
    observer->waiting = table_new(limit, NULL);
    observer->budgets = budgets_new();
    observer->retries = retries_new();
    relays_init(observer);
    pieces_init(observer);
    sessions_init(observer);
    lookups_init(observer);
}

/* A datagram socket has a conversation with each of its peers. */
static uint64_t connection_key(const struct channel *channel)
{
    uint64_t key = channel_number(&channel->id);
    if (channel->kind == CHANNEL_UDP || channel->kind == CHANNEL_RAW)
        return mix(key, keyed_hash(&channel->peer, sizeof(channel->peer)));
    return key;
}

struct connection *connection_find(struct observer *observer, const struct channel *channel)
{
    uint64_t key = connection_key(channel);
    struct connection *connection = table_get(observer->connections, KEY(key));
    if (connection)
        connection->used = observer->boottime;
    return connection;
}

void connection_set_unread(const struct actor *actor, struct connection *connection)
{
    connection->tls = TLS_UNREAD;
    connection->unreported = true;

    struct observer *observer = actor->observer;
    const struct process *process = table_peek(observer->processes, KEY(actor->id.pid));
    const char *program = safe_name(observer, process ? process->executable : NULL) ?: "a program";
    if (observer->unread_programs.count < PROGRAMS_WARNED_OF &&
        strings_add_once(&observer->unread_programs, program))
        log_warning("cannot read the TLS of %s: a secret that it sends will not be seen%s", program,
                    observer->options.egress ? ", or stopped at an allowed host" : "");
}

/* With no event in hand, the connection's last writer decides how its names are redacted. */
static struct actor last_writer(struct observer *observer, const struct connection *connection)
{
    observer->marked = connection->mark != 0;
    return (struct actor){observer, sandbox_named(observer, connection->sandbox),
                          connection->process};
}

/* Reports a head that has waited until the given time. */
static void expire(struct observer *observer, struct connection *connection, uint64_t boottime)
{
    struct actor actor = last_writer(observer, connection);
    struct draft draft = {.actor = &actor, .connection = connection};
    if (!actor.sandbox)
        connection->flush_due = 0;
    if (connection->flush_due && connection->flush_due <= boottime) {
        stream_flush(&draft);
        connection_release(observer, connection);
    }
    if (!connection->flush_due)
        table_remove(observer->waiting, KEY(connection->number));
}

/* Reports all that the connection still holds back. The event in hand may be another process's. */
static void conclude(struct observer *observer, struct connection *connection)
{
    bool marked = observer->marked;
    expire(observer, connection, NEVER);
    struct actor actor = last_writer(observer, connection);
    if (actor.sandbox)
        stream_end(&(struct draft){.actor = &actor, .connection = connection});
    observer->marked = marked;
}

void connection_wait(const struct actor *actor, struct connection *connection)
{
    struct process *process = table_peek(actor->observer->processes, KEY(actor->id.pid));
    if (process)
        process->has_waiting = true;
    table_put(actor->observer->waiting, KEY(connection->number), connection);
}

/* The last writer may have been sent the descriptor. */
static bool may_be_in_use(struct observer *observer, const struct connection *connection)
{
    if (!sandbox_named(observer, connection->sandbox))
        return false;
    return !connection->family || connection->family->living ||
           table_peek(observer->processes, KEY(connection->process.pid));
}

static void forget_orphans(struct observer *observer)
{
    for (struct table_entry *entry; (entry = table_first(observer->connections));) {
        struct connection *oldest = table_value(entry);
        if (oldest->used + ORPHAN_LIFETIME > observer->boottime)
            return;
        if (may_be_in_use(observer, oldest)) {
            oldest->used = observer->boottime;
            table_get(observer->connections, table_key(entry), sizeof(uint64_t));
        } else {
            conclude(observer, oldest);
            table_remove_entry(observer->connections, entry);
        }
    }
}

void connections_expire(struct observer *observer, uint64_t boottime)
{
    sessions_expire(observer, boottime, NULL);
    table_each(entry, observer->waiting)
        expire(observer, table_value(entry), boottime);
    forget_orphans(observer);
}

void connections_finish(struct observer *observer)
{
    sessions_expire(observer, NEVER, NULL);
    table_each(entry, observer->connections)
        conclude(observer, table_value(entry));
}

void connections_leave(const struct actor *actor, const struct process *process)
{
    if (!process->has_waiting)
        return;
    sessions_expire(actor->observer, NEVER, &actor->id);
    table_each(entry, actor->observer->waiting) {
        struct connection *connection = table_value(entry);
        if (connection->process.pid == actor->id.pid)
            expire(actor->observer, connection, NEVER);
    }
}

static enum exit_type exit_of(const struct event *event)
{
    bool unnamed = event->write.channel.kind == CHANNEL_UNIX && event->type == EVENT_WRITE &&
                   !*event_text(event, 0);
    return event->flags & EVENT_ACCEPTED || unnamed ? EXIT_RESPONSE : EXIT_NETWORK;
}

/* No connect() need tell: a Unix datagram names its own peer, and so does TCP Fast Open. */
static bool has_new_peer(const struct connection *connection, const struct event *event)
{
    const struct channel *now = &event->write.channel, *before = &connection->channel;
    if (event->type != EVENT_WRITE && event->type != EVENT_COPY)
        return false;
    if (now->kind == CHANNEL_UNIX)
        return now->inbox && before->inbox && now->inbox != before->inbox;
    return now->peer.port && memcmp(&now->peer, &before->peer, sizeof(now->peer)) != 0;
}

struct connection *connection_of(const struct actor *actor, const struct event *event, bool fresh)
{
    struct observer *observer = actor->observer;
    const struct channel *channel = &event->write.channel;
    uint64_t key = connection_key(channel);
    struct connection *connection = connection_find(observer, channel);
    if (connection && !fresh && !has_new_peer(connection, event)) {
        if (!text_equal(connection->sandbox, actor->sandbox->id)) {
            free(connection->sandbox);
            connection->sandbox = xstrdup(actor->sandbox->id);
        }
        return connection;
    }
    if (!connection && table_count(observer->connections) == table_limit(observer->connections))
        connection = table_value(table_first(observer->connections));
    if (connection)
        conclude(observer, connection);

    connection = xalloc(sizeof(*connection));
    connection->number = ++observer->serial;
    connection->used = observer->boottime;
    struct process *opener = table_peek(observer->processes, KEY(actor->id.pid));
    if (opener && channel->kind != CHANNEL_OUTPUT && !(event->flags & EVENT_OUTPUT))
        connection->family = family_hold(opener);
    connection->sandbox = xstrdup(actor->sandbox->id);
    connection->channel = *channel;
    connection->lookup_missed = opener && opener->predates_watch;
    connection->exit = exit_of(event);
    if (channel->kind == CHANNEL_UNIX && event->type != EVENT_COPY && *event_text(event, 0))
        connection->socket_path = xstrdup(safe_name(observer, event_text(event, 0)));
    return table_put(observer->connections, KEY(key), connection);
}

struct send_fact connection_fact(const struct connection *connection)
{
    static const enum transport transports[CHANNEL_OUTPUT + 1] = {
        [CHANNEL_UNIX] = TRANSPORT_UNIX,
        [CHANNEL_TCP] = TRANSPORT_TCP,
        [CHANNEL_UDP] = TRANSPORT_UDP,
        [CHANNEL_RAW] = TRANSPORT_RAW,
    };
    const struct route *route = connection->route.relay ? &connection->route : NULL;
    const struct channel *channel = route ? &route->channel : &connection->channel;
    if (connection->exit == EXIT_STDOUT)
        return (struct send_fact){.exit = EXIT_STDOUT, .connection = connection->number};
    return (struct send_fact){
        .exit = connection->exit,
        .connection = connection->number,
        .transport = transports[MIN(channel->kind, CHANNEL_OUTPUT)],
        .address = address_of(&channel->peer),
        .port = channel->peer.port,
        .local_port = channel->local_port,
        .socket_path = connection->socket_path,
        .tls = connection->tls,
        .sni = connection->sni,
        .host = connection->host,
        .target = route ? route->target : connection->target,
        .target_port = route ? route->target_port : connection->target_port,
        .relay = connection->route.relay,
        .lookup_missed = connection->lookup_missed,
        .http = connection->method != NULL,
        .container_api = connection->container_api,
    };
}

char *connection_listener(const struct connection *connection)
{
    const struct channel *channel = &connection->channel;
    char text[ADDRESS_TEXT_MAX];
    struct address address = address_of(&channel->peer);
    bool v4 = address_is_v4(&address);
    return xformat("%s%s%s:%u", v4 ? "" : "[", address_format(&address, text), v4 ? "" : "]",
                   connection->exit == EXIT_RESPONSE ? channel->local_port : channel->peer.port);
}
