/* Sorts the events about channels: what leaves a sandbox, and what only moves inside it. */
#include <errno.h>

#include "base/glob.h"
#include "observe/names/domain.h"
#include "observe/stage/connection.h"
#include "observe/stage/given.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"
#include "wire.h"

static uint64_t marked_channel(const struct channel *channel)
{
    return channel_number(channel->inbox ? &(struct channel_id){.inode = channel->inbox}
                                         : &channel->id);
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
    return cgroup == event->cgroup || sandbox_of(actor->observer, cgroup) == actor->sandbox;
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
    struct draft draft = {.actor = actor};
    struct http_part bytes = event_bytes(event);
    draft_search(&draft, &bytes, MATCH_BULK);
    if (event->mark || draft.sightings.count) {
        const char *name = event->type == EVENT_WRITE ? event_text(event, 0) : "";
        emit_hop(actor, FACT_PUT, event,
                 (struct channel_fact){.name = *name ? safe_name(actor->observer, name) : NULL,
                                       .sightings = LIST_OF(&draft.sightings)});
    }
    array_free(&draft.sightings);
}

/* A watched peer may be gone by a later write, but what was a hop stays one. */
static void follow_writer(const struct actor *actor, struct connection *connection,
                          const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    bool proxy = channel->kind == CHANNEL_TCP && !(event->flags & EVENT_ACCEPTED) &&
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
    bool news =
        other || connection->mark != event->mark || (!event->data_size && !event->write.session);
    connection->unreported |= news && (event->mark || connection->exit == EXIT_NETWORK);
    /* What was sent before the process had its mark says nothing against it. */
    bool is_told = connection->opacity.total == MESSAGE_SIZE_MAX;
    if (other || (connection->mark != event->mark && (is_told || !connection->mark)))
        connection->opacity = (struct opacity){0};
    connection->process = actor->id;
    connection->mark = event->mark;
    if (event->write.hold)
        connection->hold.write = *event;
}

static bool is_lookup(struct draft *draft, const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    if (is_resolved_connection(draft->connection))
        return on_resolved_query(draft, event);
    return (channel->kind == CHANNEL_UDP || channel->peer.port == DNS_PORT) &&
           on_dns_query(draft, event);
}

static void write_to_connection(const struct actor *actor, struct process *process,
                                const struct event *event)
{
    struct connection *connection = connection_of(actor, event, false);
    struct draft draft = {.actor = actor, .connection = connection};
    follow_writer(actor, connection, event);

    if (event->write.session)
        session_bind(&draft, event->write.session);
    if (event->flags & EVENT_OPAQUE && !connection->is_hop && !connection->is_relayed)
        connection_set_unread(actor, connection);
    if (process->given && event->write.channel.kind == CHANNEL_TCP)
        given_send(&draft, process->given);
    if (event->type == EVENT_COPY)
        stream_feed_file(&draft, event);
    else if (!event->data_size || !is_lookup(&draft, event))
        stream_feed(&draft, event);

    /* The rest of a head says where it goes. */
    if (!stream_is_waiting(connection) || draft_has_news(&draft))
        draft_send(&draft);
    connection_release(actor->observer, connection);
}

static uint64_t on_write(const struct actor *actor, struct process *process,
                         const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    bool stays = channel->kind == CHANNEL_FILE || channel->kind == CHANNEL_PIPE;
    if (channel->kind == CHANNEL_NONE)
        session_keep(actor, process, event);
    else if (is_output(actor, event) || (!stays && channel->kind != CHANNEL_OUTPUT))
        write_to_connection(actor, process, event);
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

static void on_result(const struct actor *actor, const struct event *event)
{
    struct connection *connection = connection_find(actor->observer, &event->write.channel);
    if (connection && connection->owes_result)
        emit_outcome(
            actor, FACT_SENT, connection,
            (struct send_fact){.error = event->write.error, .blocked = connection->hold.is_cut});
    if (connection)
        connection->owes_result = false;
}

static bool is_among(const struct strings *patterns, const char *path)
{
    array_each(pattern, patterns) {
        if (glob_path(*pattern, path))
            return true;
    }
    return false;
}

/* What a peer outside the watch does with a request is not seen. A shared service does no more. */
static bool hands_off(const struct actor *actor, const struct event *event)
{
    const struct rules *rules = actor->observer->rules;
    const char *path = event_text(event, 0);
    if (has_own_peer(actor, event))
        return false;
    return is_among(&rules->handoff_sockets, path) ||
           !(event->flags & EVENT_PEER_WATCHED || is_among(&rules->shared_sockets, path));
}

static void on_connect(const struct actor *actor, const struct event *event)
{
    const struct connection *connection = connection_of(actor, event, true);
    if (event->write.channel.kind != CHANNEL_UNIX)
        emit_outcome(
            actor, FACT_CONNECT, connection,
            (struct send_fact){.error = event->write.error, .inside = has_own_peer(actor, event)});
    else if (hands_off(actor, event))
        emit_gap(actor, "handoff", event_text(event, 0), 0);
}

static void on_block(const struct actor *actor, const struct event *event)
{
    struct connection *connection = connection_of(actor, event, false);
    if (connection->owes_result)
        emit_outcome(actor, FACT_SENT, connection,
                     (struct send_fact){.error = EPERM, .blocked = true});
    connection->owes_result = false;
    const struct egress_control *egress = actor->observer->options.egress;
    if (egress)
        egress->blocked(egress->context, &connection->hold, event);

    const char *name = event_text(event, 0);
    struct fact fact = {.type = FACT_BLOCK, .send = connection_fact(connection)};
    fact.send.blocked = true;
    if (*name) {
        fact.send.exit = EXIT_DNS;
        fact.send.question = safe_host(actor->observer, name, strlen(name));
        fact.send.asked = lookup_stem(actor, name, strlen(name));
        fact.send.domain = registered_domain(fact.send.question);
    }
    sandbox_name_address(actor, &fact.send.address);
    emit(actor, &fact);
}

uint64_t on_traffic(const struct actor *actor, struct process *process, const struct event *event)
{
    switch (event->type) {
    case EVENT_WRITE:
    case EVENT_COPY:
        return on_write(actor, process, event);
    case EVENT_RESULT:
        on_result(actor, event);
        break;
    case EVENT_TAKE:
    case EVENT_RESET:
        emit_hop(actor, event->type == EVENT_TAKE ? FACT_TAKE : FACT_RESET, event,
                 (struct channel_fact){0});
        break;
    case EVENT_CONNECT:
        on_connect(actor, event);
        break;
    case EVENT_REPLY:
        if (event->write.channel.kind == CHANNEL_UNIX)
            on_resolved_answer(actor, connection_of(actor, event, false), event);
        else if (event->write.channel.peer.port == DNS_PORT)
            on_dns_answer(actor, connection_of(actor, event, false), event);
        else
            on_metadata_reply(actor, connection_of(actor, event, false), event);
        break;
    case EVENT_LOOKUP:
        on_libc_lookup(actor, event);
        break;
    case EVENT_NAME:
        on_libc_answer(actor, event);
        break;
    case EVENT_BLOCK:
        on_block(actor, event);
        break;
    default:
        break;
    }
    return 0;
}
