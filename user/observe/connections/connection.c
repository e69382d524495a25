#include "observe/connections/connection.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "observe/common/channels.h"
#include "observe/connections/clients.h"
#include "observe/connections/relays.h"
#include "observe/connections/senders.h"
#include "observe/connections/stream.h"
#include "observe/connections/tls_sessions.h"
#include "observe/names/spread_names.h"
#include "observe/sightings/pieces.h"
#include "own_code.h"

/*
 * No sensor sees a socket close, so this table fills with closed connections. Evicting one loses
 * nothing, since what it holds back is reported first.
 */
#define RUN_CONNECTIONS 2048
#define MONITOR_CONNECTIONS 8192
/*
 * A connection is forgotten after this long unused, if all who could have had it open have exited.
 */
#define ORPHAN_LIFETIME MINUTE
#define PROGRAMS_WARNED_OF 64

void connection_free(void *value)
{
    struct connection *connection = value;
    socket_owners_release(&connection->owners);
    http_stream_free(&connection->wire.http);
    http_stream_free(&connection->plain.http);
    array_each(reader, &connection->raw_readers)
        content_free(&reader->content);
    array_free(&connection->raw_readers);
    budget_release(&connection->budget);
    unfinished_key_free(&connection->unfinished_key);
    fingerprints_free(&connection->sighted);
    fingerprints_free(&connection->logins);
    fingerprints_free(&connection->attached);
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

struct connections *connections_new(const struct observer_shared *shared,
                                    struct sandboxes *sandboxes, struct tasks *tasks,
                                    struct origins *origins, struct followed *followed,
                                    bool masks_output)
{
    size_t limit = shared->has_one_sandbox ? RUN_CONNECTIONS : MONITOR_CONNECTIONS;
    struct connections *connections = xalloc(sizeof(*connections));
    *connections = (struct connections){
        .shared = shared,
        .sandboxes = sandboxes,
        .tasks = tasks,
        .origins = origins,
        .followed = followed,
        .masks_output = masks_output,
        .by_channel = table_named("stage_connections", table_new(limit, connection_free)),
        .waiting = table_new(limit, NULL),
        .broker_clients = broker_clients_new(),
        .senders = senders_new(tasks),
        .tls_sessions = tls_sessions_new(connections),
        .relays = relays_new(),
        .retries = retries_new(),
        .budgets = budgets_new(),
        .pieces = sent_pieces_new(),
        .spread_names = spread_names_new(),
    };
    return connections;
}

void connections_free(struct connections **connections)
{
    struct connections *taken = take_ptr(*connections);
    if (!taken)
        return;
    table_free(&taken->waiting);
    table_free(&taken->by_channel);
    strings_free(&taken->unread_programs);
    broker_clients_free(&taken->broker_clients);
    senders_free(&taken->senders);
    tls_sessions_free(&taken->tls_sessions);
    relays_free(&taken->relays);
    retries_free(&taken->retries);
    budgets_free(&taken->budgets);
    sent_pieces_free(&taken->pieces);
    spread_names_free(&taken->spread_names);
    free(taken);
}

/* A datagram socket has a conversation with each of its peers. */
static uint64_t connection_key(const struct channel *channel)
{
    uint64_t key = channel_number(&channel->id);
    if (channel->kind == CHANNEL_UDP || channel->kind == CHANNEL_RAW)
        return mix(key, keyed_hash(&channel->peer, sizeof(channel->peer)));
    return key;
}

struct connection *connection_find(struct connections *connections, const struct channel *channel)
{
    uint64_t key = connection_key(channel);
    struct connection *connection = table_get(connections->by_channel, KEY(key));
    if (connection)
        connection->used = connections->shared->clock.boottime;
    return connection;
}

static const char *executable_of(const struct connections *connections, const struct actor *actor)
{
    const struct task *task = tasks_find(connections->tasks, actor->id);
    return task ? task_executable(task) : NULL;
}

void connection_set_unread(struct connections *connections, const struct actor *actor,
                           struct connection *connection)
{
    connection->tls = TLS_UNREAD;
    connection->needs_report = true;

    const struct observer_shared *shared = actor->shared;
    const char *program = safe_name(shared, executable_of(connections, actor)) ?: "a program";
    if (connections->unread_programs.count < PROGRAMS_WARNED_OF &&
        strings_add_once(&connections->unread_programs, program))
        log_warning("cannot read the TLS of %s: a secret that it sends will not be seen%s", program,
                    shared->egress ? ", or stopped at an allowed host" : "");
}

/* For facts that no event of the connection's own causes. The sandbox is NULL if it has ended. */
static struct actor last_writer(const struct connections *connections,
                                const struct connection *connection)
{
    return (struct actor){.shared = connections->shared,
                          .sandbox = sandboxes_find(connections->sandboxes, connection->sandbox),
                          .id = connection->process,
                          .is_marked = connection->mark != 0};
}

/* Reports a head that has waited until the given time. */
static void expire(struct connections *connections, struct connection *connection,
                   uint64_t boottime)
{
    struct actor actor = last_writer(connections, connection);
    if (!actor.sandbox)
        connection->flush_due = 0;
    if (connection->flush_due && connection->flush_due <= boottime) {
        struct pending_send pending = pending_send_for(connections, &actor, connection);
        stream_flush(&pending);
        pending_send_settle(&pending);
    }
    if (!connection->flush_due)
        table_remove(connections->waiting, KEY(connection->number));
}

/* Reports all that the connection still holds back, before it is forgotten. */
static void report_rest(struct connections *connections, struct connection *connection)
{
    expire(connections, connection, NEVER);
    struct actor actor = last_writer(connections, connection);
    if (!actor.sandbox)
        return;
    struct pending_send pending = pending_send_for(connections, &actor, connection);
    stream_end(&pending);
}

void connection_wait(struct connections *connections, const struct actor *actor,
                     struct connection *connection)
{
    struct sending_process *sender = senders_add(connections->senders, actor->id);
    if (sender)
        sender->has_waiting = true;
    table_put(connections->waiting, KEY(connection->number), connection);
}

/* The last writer need not be an owner: it may have been sent the descriptor over a Unix socket. */
static bool may_be_in_use(struct connections *connections, const struct connection *connection)
{
    if (!sandboxes_find(connections->sandboxes, connection->sandbox))
        return false;
    return !connection->owners || !socket_owners_have_exited(connection->owners) ||
           tasks_find(connections->tasks, connection->process);
}

static void forget_orphans(struct connections *connections)
{
    for (struct table_entry *entry; (entry = table_first(connections->by_channel));) {
        struct connection *oldest = table_value(entry);
        if (oldest->used + ORPHAN_LIFETIME > connections->shared->clock.boottime)
            return;
        if (may_be_in_use(connections, oldest)) {
            oldest->used = connections->shared->clock.boottime;
            table_get(connections->by_channel, table_key(entry), sizeof(uint64_t));
        } else {
            report_rest(connections, oldest);
            table_remove_entry(connections->by_channel, entry);
        }
    }
}

void connections_expire(struct connections *connections, uint64_t boottime)
{
    tls_sessions_expire(connections->tls_sessions, boottime, NULL);
    table_each(entry, connections->waiting)
        expire(connections, table_value(entry), boottime);
    forget_orphans(connections);
}

void connections_finish(struct connections *connections)
{
    tls_sessions_expire(connections->tls_sessions, NEVER, NULL);
    table_each(entry, connections->by_channel)
        report_rest(connections, table_value(entry));
}

/*
 * An encrypting program that wrote to no socket of its own used a proxy command, so where its input
 * went is not known.
 */
static void end_encryptor(const struct connections *connections, const struct actor *actor,
                          struct sending_process *sender)
{
    if (sender->encryptor && encryptor_has_findings(sender->encryptor))
        emit_gap(actor, "proxy_command", executable_of(connections, actor), 0);
    encryptor_free(&sender->encryptor);
}

void connections_on_fork(struct connections *connections, const struct actor *actor,
                         const struct event *event)
{
    struct process_id parent = {event->process.parent_pid, event->process.parent_start};
    senders_fork(connections->senders, parent, actor->id);
}

void connections_on_exec(struct connections *connections, const struct actor *actor,
                         const struct event *event)
{
    struct sending_process *sender = senders_find(connections->senders, actor->id);
    if (sender)
        end_encryptor(connections, actor, sender);
    sender = encrypts_by_design(event_text(event, 0)) ? senders_add(connections->senders, actor->id)
                                                      : NULL;
    if (!sender)
        return;
    sender->encryptor = encryptor_new(connections->budgets, connections->origins, actor->sandbox);
    actor->shared->sensor->interest->copy_inputs(actor->shared->sensor, event);
}

void connections_on_input(struct connections *connections, const struct actor *actor,
                          const struct event *event)
{
    const struct sending_process *sender = senders_find(connections->senders, actor->id);
    if (sender && sender->encryptor)
        encryptor_add_input(sender->encryptor, actor, event);
}

static void expire_process(struct connections *connections, struct process_id id)
{
    tls_sessions_expire(connections->tls_sessions, NEVER, &id);
    table_each(entry, connections->waiting) {
        struct connection *connection = table_value(entry);
        if (connection->process.pid == id.pid)
            expire(connections, connection, NEVER);
    }
}

void connections_on_exit(struct connections *connections, const struct actor *actor)
{
    struct sending_process *sender = senders_find(connections->senders, actor->id);
    if (sender && sender->has_waiting)
        expire_process(connections, actor->id);
    if (sender)
        end_encryptor(connections, actor, sender);
    senders_remove(connections->senders, actor->id);
}

static enum exit_type exit_of(const struct event *event)
{
    bool unnamed = event->write.channel.kind == CHANNEL_UNIX && event->type == EVENT_WRITE &&
                   !*event_text(event, 0);
    return event->flags & EVENT_ACCEPTED || unnamed ? EXIT_RESPONSE : EXIT_NETWORK;
}

/*
 * A socket can get a new peer without connect(): a Unix datagram names its own peer, and so does a
 * write with TCP Fast Open.
 */
static bool has_new_peer(const struct connection *connection, const struct event *event)
{
    const struct channel *now = &event->write.channel, *before = &connection->channel;
    if (event->type != EVENT_WRITE && event->type != EVENT_COPY)
        return false;
    if (now->kind == CHANNEL_UNIX)
        return now->inbox && before->inbox && now->inbox != before->inbox;
    return now->peer.port && memcmp(&now->peer, &before->peer, sizeof(now->peer)) != 0;
}

struct connection *connection_of(struct connections *connections, const struct actor *actor,
                                 const struct event *event, bool fresh)
{
    const struct observer_shared *shared = actor->shared;
    const struct channel *channel = &event->write.channel;
    uint64_t key = connection_key(channel);
    struct connection *connection = connection_find(connections, channel);
    if (connection && !fresh && !has_new_peer(connection, event)) {
        if (!text_equal(connection->sandbox, actor->sandbox->id)) {
            free(connection->sandbox);
            connection->sandbox = xstrdup(actor->sandbox->id);
        }
        return connection;
    }
    if (!connection && table_count(connections->by_channel) == table_limit(connections->by_channel))
        connection = table_value(table_first(connections->by_channel));
    if (connection)
        report_rest(connections, connection);

    connection = xalloc(sizeof(*connection));
    connection->number = ++connections->last_number;
    connection->used = connections->shared->clock.boottime;
    const struct task *opener = tasks_find(connections->tasks, actor->id);
    if (opener && channel->kind != CHANNEL_OUTPUT && !(event->flags & EVENT_OUTPUT))
        connection->owners = socket_owners_hold(senders_add(connections->senders, actor->id));
    connection->sandbox = xstrdup(actor->sandbox->id);
    connection->channel = *channel;
    connection->lookup_missed = opener && task_predates_watch(opener);
    connection->exit = exit_of(event);
    if (channel->kind == CHANNEL_UNIX && event->type != EVENT_COPY && *event_text(event, 0))
        connection->socket_path = xstrdup(safe_name(shared, event_text(event, 0)));
    return table_put(connections->by_channel, KEY(key), connection);
}

struct send_fact connection_fact(const struct connection *connection)
{
    static const enum transport transports[CHANNEL_OUTPUT + 1] = {
        [CHANNEL_UNIX] = TRANSPORT_UNIX,
        [CHANNEL_TCP] = TRANSPORT_TCP,
        [CHANNEL_UDP] = TRANSPORT_UDP,
        [CHANNEL_RAW] = TRANSPORT_RAW,
    };
    const struct relayed_route *route = connection->route.relay ? &connection->route : NULL;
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
        .followed = connection->is_followed,
        .brokered = connection->is_tapped,
        .prompt = connection->is_prompt,
        .client = connection->client,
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
