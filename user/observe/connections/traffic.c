/* Sorts the events about channels: what leaves a sandbox, and what only moves inside it. */
#include <errno.h>

#include "base/glob.h"
#include "channels.h"
#include "observe/common/channels.h"
#include "observe/connections/clients.h"
#include "observe/connections/content.h"
#include "observe/connections/dns.h"
#include "observe/connections/metadata.h"
#include "observe/connections/resolved.h"
#include "observe/connections/sendfile.h"
#include "observe/connections/stream.h"
#include "observe/connections/tls_sessions.h"
#include "observe/names/answers.h"
#include "observe/names/domain.h"
#include "observe/sandboxes/name_service.h"
#include "observe/sandboxes/setup.h"
#include "wire.h"

static uint64_t marked_channel(const struct channel *channel)
{
    return channel->inbox ? inbox_number(channel->inbox) : channel_number(&channel->id);
}

static enum hop_type hop_type_of(const struct channel *channel)
{
    if (channel->kind == CHANNEL_FILE || channel->kind == CHANNEL_PIPE)
        return channel->kind == CHANNEL_FILE ? HOP_FILE : HOP_PIPE;
    return channel->kind == CHANNEL_UNIX ? HOP_UNIX : HOP_LOOPBACK;
}

static bool is_own_cgroup(const struct actor *actor, const struct event *event)
{
    uint64_t cgroup = event->write.channel.peer_cgroup;
    return cgroup == event->cgroup ||
           sandboxes_of_cgroup(actor->sandbox->owner, cgroup) == actor->sandbox;
}

static bool has_own_peer(const struct actor *actor, const struct event *event)
{
    return event->flags & EVENT_PEER_WATCHED && is_own_cgroup(actor, event);
}

static bool is_output(const struct actor *actor, const struct event *event)
{
    return actor->sandbox->output_is_exit &&
           (event->write.channel.kind == CHANNEL_OUTPUT ||
            (event->flags & EVENT_OUTPUT && is_own_cgroup(actor, event)));
}

static void emit_hop(const struct actor *actor, enum fact_type type, const struct event *event,
                     struct channel_fact fact)
{
    fact.channel = marked_channel(&event->write.channel);
    fact.type = hop_type_of(&event->write.channel);
    emit(actor, &(struct fact){.type = type, .channel = fact});
}

static void put_in_file(const struct actor *actor, const struct event *event)
{
    struct sighting_search search = {.actor = actor};
    struct http_part bytes = part_of_write(event);
    sightings_find(&search, &bytes, MATCH_BULK);
    if (event->mark || search.found.count) {
        const char *name = event->type == EVENT_WRITE ? event_text(event, 0) : "";
        emit_hop(actor, FACT_PUT, event,
                 (struct channel_fact){.name = *name ? safe_name(actor->shared, name) : NULL,
                                       .sightings = LIST_OF(&search.found)});
    }
    array_free(&search.found);
}

/*
 * Brings the connection up to date with who writes to it, and whether the bytes leave. A connection
 * that was once a hop stays one, although its watched peer may have exited since.
 */
static void follow_writer(const struct actor *actor, struct connection *connection,
                          const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    bool proxy = channel->kind == CHANNEL_TCP && !(event->flags & EVENT_ACCEPTED) &&
                 !actor->shared->is_brokered &&
                 sandbox_has_proxy_on(actor->sandbox, channel->peer.port);
    if (is_output(actor, event)) {
        connection->exit = EXIT_STDOUT;
    } else if (!proxy && !connection->route.relay && has_own_peer(actor, event)) {
        connection->is_hop = true;
        connection->channel.inbox = channel->inbox;
    }
    connection->channel.local_port = channel->local_port;
    connection->partly_copied |= has_own_peer(actor, event);

    bool other = memcmp(&connection->process, &actor->id, sizeof(actor->id)) != 0;
    bool is_new =
        other || connection->mark != event->mark || (!event->data_size && !event->write.session);
    connection->needs_report |= is_new && (event->mark || connection->exit == EXIT_NETWORK);
    /* Opaque bytes count against a process only if it sent them itself, and while it was marked. */
    bool is_told = connection->opacity.total == MESSAGE_SIZE_MAX;
    if (other || (connection->mark != event->mark && (is_told || !connection->mark)))
        connection->opacity = (struct opacity){0};
    connection->process = actor->id;
    connection->mark = event->mark;
    if (event->write.hold)
        connection->hold.write = *event;
}

static bool is_lookup(struct pending_send *pending, const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    if (is_resolved_connection(pending->connection))
        return resolved_on_query(pending, event);
    return (channel->kind == CHANNEL_UDP || channel->peer.port == DNS_PORT) &&
           dns_on_query(pending, event);
}

static void write_to_connection(struct connections *connections, const struct actor *actor,
                                const struct event *event)
{
    struct connection *connection = connection_of(connections, actor, event, false);
    follow_writer(actor, connection, event);
    struct actor writer = *actor;
    struct pending_send pending = pending_send_for(connections, &writer, connection);

    if (event->write.session)
        tls_sessions_bind(connections->tls_sessions, &pending, event->write.session);
    if (event->flags & EVENT_OPAQUE && !connection->is_hop && !connection->is_relayed)
        connection_set_unread(connections, actor, connection);
    if (event->write.channel.kind == CHANNEL_TCP)
        pending_send_add_encrypted_input(&pending);
    if (event->type == EVENT_COPY)
        sendfile_read(&pending, event);
    else if (!event->data_size || !is_lookup(&pending, event))
        stream_feed(&pending, event);

    /* An unfinished HTTP head is not reported yet, since the rest of it may name the host. */
    if (!stream_is_waiting(connection) || pending_send_has_findings(&pending))
        pending_send_report(&pending);
    pending_send_settle(&pending);
}

static uint64_t on_write(struct connections *connections, const struct actor *actor,
                         const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    bool stays = channel->kind == CHANNEL_FILE || channel->kind == CHANNEL_PIPE;
    if (channel->kind == CHANNEL_NONE)
        tls_sessions_keep(connections->tls_sessions, actor, event);
    else if (is_output(actor, event) || (!stays && channel->kind != CHANNEL_OUTPUT))
        write_to_connection(connections, actor, event);
    else if (stays)
        put_in_file(actor, event);
    return stays || channel->inbox ? marked_channel(channel) : 0;
}

static void emit_outcome(const struct actor *actor, enum fact_type type,
                         const struct connection *connection, struct send_fact outcome)
{
    struct fact fact = {.type = type, .send = connection_fact(connection)};
    fact.send.error = outcome.error;
    fact.send.blocked = outcome.blocked;
    fact.send.inside = outcome.inside;
    sandbox_name_address(actor, &fact.send.address);
    emit(actor, &fact);
}

static void on_result(struct connections *connections, const struct actor *actor,
                      const struct event *event)
{
    struct connection *connection = connection_find(connections, &event->write.channel);
    if (connection && connection->awaits_result)
        emit_outcome(
            actor, FACT_SENT, connection,
            (struct send_fact){.error = event->write.error, .blocked = connection->hold.is_cut});
    if (connection)
        connection->awaits_result = false;
}

static bool is_among(const struct strings *patterns, const char *path)
{
    array_each(pattern, patterns) {
        if (glob_path(*pattern, path))
            return true;
    }
    return false;
}

/*
 * Whether connecting to this Unix socket hands work to a process whose sends will not be seen. The
 * rules list the shared services that are known to send nothing on.
 */
static bool hands_off(const struct actor *actor, const struct event *event)
{
    const struct rules *rules = actor->shared->rules;
    const char *path = event_text(event, 0);
    if (has_own_peer(actor, event))
        return false;
    return is_among(&rules->handoff_sockets, path) ||
           !(event->flags & EVENT_PEER_WATCHED || is_among(&rules->shared_sockets, path));
}

static void on_connect(struct connections *connections, const struct actor *actor,
                       const struct event *event)
{
    struct connection *connection = connection_of(connections, actor, event, true);
    if (event->write.channel.kind != CHANNEL_UNIX)
        emit_outcome(
            actor, FACT_CONNECT, connection,
            (struct send_fact){.error = event->write.error, .inside = has_own_peer(actor, event)});
    else if (!has_own_peer(actor, event) &&
             followed_engine_is_at(connections->followed, actor->shared->rules,
                                   connection->socket_path))
        connection->is_to_local_engine = true;
    else if (hands_off(actor, event))
        emit_gap(actor, "handoff", event_text(event, 0), 0);
}

static void on_block(struct connections *connections, const struct actor *actor,
                     const struct event *event)
{
    struct connection *connection = connection_of(connections, actor, event, false);
    if (connection->awaits_result)
        emit_outcome(actor, FACT_SENT, connection,
                     (struct send_fact){.error = EPERM, .blocked = true});
    connection->awaits_result = false;
    const struct egress_control *egress = actor->shared->egress;
    if (egress && egress->blocked)
        egress->blocked(egress->context, &connection->hold, event);

    const char *name = event_text(event, 0);
    struct fact fact = {.type = FACT_BLOCK, .send = connection_fact(connection)};
    fact.send.blocked = true;
    if (*name) {
        fact.send.exit = EXIT_DNS;
        fact.send.question = safe_host(actor, name, strlen(name));
        fact.send.asked = name_without_search_domain(actor, name, strlen(name));
        fact.send.domain = registered_domain(fact.send.question);
    }
    sandbox_name_address(actor, &fact.send.address);
    emit(actor, &fact);
}

/* In a brokered sandbox, a network socket that has no watched peer can only lead to the broker. */
static bool leads_to_broker(struct connections *connections, const struct actor *actor,
                            const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    if (!kind_is_network(channel->kind) || is_output(actor, event) || has_own_peer(actor, event))
        return false;
    const struct connection *connection = connection_find(connections, channel);
    return event->type == EVENT_CONNECT || !connection || !connection->is_hop;
}

/*
 * Returns whether the event is about traffic that the broker reports better. Such an event serves
 * only to say which process is the broker's client.
 */
static bool leave_to_broker(struct connections *connections, const struct actor *actor,
                            const struct event *event)
{
    switch (event->type) {
    case EVENT_NAME:
        return true;
    case EVENT_REPLY:
        return event->write.channel.peer.port == DNS_PORT;
    case EVENT_LOOKUP:
        break;
    case EVENT_WRITE:
    case EVENT_COPY:
    case EVENT_CONNECT:
        if (event->flags & EVENT_PLAINTEXT)
            return true;
        if (!leads_to_broker(connections, actor, event))
            return false;
        break;
    default:
        return false;
    }
    broker_clients_note(connections->broker_clients, actor, event);
    return true;
}

uint64_t connections_on_traffic(struct connections *connections, const struct actor *actor,
                                const struct event *event)
{
    if (actor->shared->is_brokered && leave_to_broker(connections, actor, event))
        return 0;
    switch (event->type) {
    case EVENT_WRITE:
    case EVENT_COPY:
        return on_write(connections, actor, event);
    case EVENT_RESULT:
        on_result(connections, actor, event);
        break;
    case EVENT_TAKE:
    case EVENT_RESET:
        emit_hop(actor, event->type == EVENT_TAKE ? FACT_TAKE : FACT_RESET, event,
                 (struct channel_fact){0});
        break;
    case EVENT_CONNECT:
        on_connect(connections, actor, event);
        break;
    case EVENT_REPLY:
        if (event->write.channel.kind == CHANNEL_UNIX)
            resolved_on_reply(actor, connection_of(connections, actor, event, false), event);
        else if (event->write.channel.peer.port == DNS_PORT)
            dns_on_reply(actor, connection_of(connections, actor, event, false), event);
        else
            metadata_on_reply(actor, connection_of(connections, actor, event, false), event);
        break;
    case EVENT_LOOKUP:
        dns_on_libc_lookup(connections, actor, event);
        break;
    case EVENT_NAME:
        answer_by_libc(actor, event);
        break;
    case EVENT_BLOCK:
        on_block(connections, actor, event);
        break;
    default:
        break;
    }
    return 0;
}
