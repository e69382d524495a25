#include "observe/connections/pending_send.h"

#include "observe/common/channels.h"
#include "observe/connections/stream.h"
#include "observe/names/domain.h"
#include "observe/sandboxes/name_service.h"

#define REMEMBERED_MAX 64

struct pending_send pending_send_for(struct connections *connections, struct actor *actor,
                                     struct connection *connection)
{
    struct sighting_search search = {
        .actor = actor,
        .runner_reads =
            connection->exit == EXIT_STDOUT && actor->sandbox->setup.runner_masks_values,
        .leaves = !connection->is_hop,
        .origins = connections->origins,
        .unfinished_key = &connection->unfinished_key,
    };
    return (struct pending_send){
        .connections = connections, .actor = actor, .connection = connection, .search = search};
}

static void emit_put(const struct pending_send *pending)
{
    const struct connection *connection = pending->connection;
    const struct channel *channel = &connection->channel;
    if (!connection->mark && !pending->search.found.count)
        return;

    _cleanup_free_ char *name = connection_listener(connection);
    struct channel_fact put = {
        .channel = inbox_number(channel->inbox),
        .type = channel->kind == CHANNEL_UNIX ? HOP_UNIX : HOP_LOOPBACK,
        .name = channel->kind == CHANNEL_UNIX ? connection->socket_path : name,
        .response = connection->exit == EXIT_RESPONSE,
        .sightings = LIST_OF(&pending->search.found),
    };
    emit(pending->actor, &(struct fact){.type = FACT_PUT, .channel = put});
}

static void remember(struct fingerprints *list, fingerprint_t fingerprint)
{
    if (list->count < REMEMBERED_MAX && !fingerprints_have(list, fingerprint))
        fingerprints_add(list, fingerprint);
}

/*
 * A request without a key leaves the connection's logins as they were: HTTP/2 may send it in the
 * middle of another request's body.
 */
static void note_sightings(const struct pending_send *pending)
{
    struct connection *connection = pending->connection;
    if (pending->has_key)
        connection->logins.count = 0;
    array_each(sighting, &pending->search.found) {
        remember(&connection->sighted, sighting->fingerprint);
        if (pending->has_key && (sighting->place == PLACE_HEADER || sighting->place == PLACE_QUERY))
            remember(&connection->logins, sighting->fingerprint);
    }
    if (pending->has_key)
        connection->unknown_key = !connection->logins.count;
}

static void describe_message(const struct pending_send *pending, struct send_fact *send)
{
    struct connection *connection = pending->connection;
    send->sightings = (sighting_list)LIST_OF(&pending->search.found);
    send->urls = (text_list)LIST_OF(&pending->urls);
    send->logins = (fingerprint_list)LIST_OF(&connection->logins);
    send->unknown_key = connection->unknown_key;
    send->attached = (fingerprint_list)LIST_OF(&connection->attached);
    send->signed_by = connection->signed_by;
    if (pending_send_has_findings(pending)) {
        send->method = connection->method;
        send->path = connection->path;
    }
    opacity_state(&connection->opacity, send);
    if (!pending->question)
        return;
    send->exit = EXIT_DNS;
    send->question = pending->question;
    send->asked = pending->asked;
    send->domain = registered_domain(pending->question);
    send->content = READING_UNSTATED;
    connection->opacity = (struct opacity){0};
}

static void emit_send(const struct pending_send *pending)
{
    const struct observer_shared *shared = pending->actor->shared;
    struct connection *connection = pending->connection;
    struct fact fact = {FACT_SEND, shared->clock.now, pending->actor->sandbox->id,
                        pending->actor->id, .send = connection_fact(connection)};
    note_sightings(pending);
    describe_message(pending, &fact.send);
    if (!connection->is_tapped)
        sandbox_name_address(pending->actor, &fact.send.address);

    const struct egress_control *egress = shared->egress;
    bool is_tls_plaintext = connection->tls == TLS_READ && connection->channel.kind == CHANNEL_TCP;
    struct send_ruling ruling = {0};
    if (egress)
        ruling = egress->judge_send(egress->context, &connection->hold, &fact, is_tls_plaintext);
    bool masked = connection->exit == EXIT_STDOUT && pending->connections->masks_output &&
                  connection->channel.peer_cgroup && pending->search.found.count;
    fact.send.blocked = ruling.blocked || masked;
    fact.send.masked = ruling.masked;
    connection->awaits_result = true;
    emit(pending->actor, &fact);
    if (ruling.target_denied) {
        fact.type = FACT_BLOCK;
        emit(pending->actor, &fact);
    }
}

/* It is of no interest that an unmarked process printed something opaque, or answered with it. */
static bool has_new_opacity(const struct connection *connection)
{
    return connection->opacity.grew &&
           (connection->mark || connection->opacity.unread || connection->exit == EXIT_NETWORK);
}

bool pending_send_has_findings(const struct pending_send *pending)
{
    return pending->has_head || pending->search.found.count || pending->urls.count ||
           has_new_opacity(pending->connection);
}

void pending_send_report(struct pending_send *pending)
{
    struct connection *connection = pending->connection;
    if (connection->needs_report || pending->question || pending_send_has_findings(pending)) {
        if (connection->is_hop && !pending->question)
            emit_put(pending);
        else
            emit_send(pending);
    }
    connection->needs_report = false;
    array_free(&pending->search.found);
    strings_free(&pending->urls);
    *pending = pending_send_for(pending->connections, pending->actor, connection);
}

void pending_send_settle(const struct pending_send *pending)
{
    struct connection *connection = pending->connection;
    const struct egress_control *egress = pending->actor->shared->egress;
    if (egress)
        egress->write_read(egress->context, &connection->hold, stream_is_waiting(connection));
}
