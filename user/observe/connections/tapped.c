#include "observe/connections/tapped.h"

#include <errno.h>

#include "observe/connections/budgets.h"
#include "observe/connections/clients.h"
#include "observe/connections/content.h"
#include "observe/connections/dns.h"
#include "observe/connections/head_cache.h"
#include "observe/connections/stream.h"
#include "observe/names/domain.h"

/* More than the proxy lets a sandbox have open. The next part of an evicted one is refused. */
#define EXCHANGES_MAX 65536

struct tapped {
    struct connections *connections;
    struct observed_sandbox *sandbox;
    struct table *exchanges; /* of struct tapped_exchange, by the broker's number */
    struct head_cache *head_cache;
    /* Held for good, since a budget that no connection holds starts afresh. */
    struct content_budget *budget;
};

struct tapped_exchange {
    struct tapped *owner;
    struct connection *connection;
    uid_t uid;
    struct buffer unsearched_host; /* a relay's, which is in no Host header */
    bool has_ended;
};

static void tapped_exchange_free(void *value)
{
    struct tapped_exchange *exchange = value;
    if (exchange->connection->flush_due)
        table_remove(exchange->owner->connections->waiting, KEY(exchange->connection->number));
    connection_free(exchange->connection);
    buffer_free(&exchange->unsearched_host);
    free(exchange);
}

struct tapped *tapped_new(struct connections *connections)
{
    struct tapped *tapped = xalloc(sizeof(*tapped));
    tapped->connections = connections;
    tapped->sandbox = sandboxes_only(connections->sandboxes);
    tapped->exchanges =
        table_named("stage_exchanges", table_new(EXCHANGES_MAX, tapped_exchange_free));
    tapped->head_cache = head_cache_new();
    tapped->budget = budget_hold(connections->budgets, tapped->sandbox->serial);
    return tapped;
}

void tapped_free(struct tapped **tapped)
{
    struct tapped *taken = take_ptr(*tapped);
    if (!taken)
        return;
    table_free(&taken->exchanges);
    head_cache_free(&taken->head_cache);
    budget_release(&taken->budget);
    free(taken);
}

static struct actor actor_of(const struct tapped *tapped, struct broker_client client)
{
    return (struct actor){tapped->connections->shared, tapped->sandbox, client.id, client.uid,
                          client.mark != 0};
}

static struct actor sender_of(const struct tapped_exchange *exchange)
{
    const struct connection *connection = exchange->connection;
    return actor_of(exchange->owner,
                    (struct broker_client){connection->process, exchange->uid, connection->mark});
}

static void drop_text(const struct tapped *tapped)
{
    fact_sink_drop_text(tapped->connections->shared->sink);
}

static struct connection *connection_for(struct tapped *tapped, struct broker_client client)
{
    struct connection *connection = xalloc(sizeof(*connection));
    connection->number = ++tapped->connections->last_number;
    connection->sandbox = xstrdup(tapped->sandbox->id);
    connection->process = client.id;
    connection->mark = client.mark;
    connection->is_tapped = true;
    connection->head_cache = tapped->head_cache;
    return connection;
}

/* The address that the gateway made up for a name means nothing outside, so it is left out. */
static void set_route(struct connection *connection, const struct actor *actor,
                      const struct tapped_route *route)
{
    struct address address = route->address;
    bool is_name = route->host && !address_parse(&address, route->host);
    enum text_kind kind = actor->is_marked ? TEXT_MARKED_HOST : TEXT_HOST;
    if (is_name)
        connection->host =
            xstrdup(head_cache_redact(connection->head_cache, actor, kind, route->host));
    if (!is_name || address_is_loopback(&route->address))
        memcpy(connection->channel.peer.address, is_name ? &route->address : &address,
               sizeof(address));
    connection->channel.kind = route->is_datagram ? CHANNEL_UDP : CHANNEL_TCP;
    connection->channel.peer.port = route->port;
    connection->channel.local_port = route->client_port;
    connection->tls = route->tls ? TLS_READ : TLS_NONE;
}

static struct tapped_exchange *tapped_exchange_new(struct tapped *tapped,
                                                   const struct tapped_start *start)
{
    const struct tapped_route *route = &start->route;
    struct broker_client client =
        broker_clients_find(tapped->connections->broker_clients, &route->address,
                            route->client_port, route->connection);
    struct connection *connection = connection_for(tapped, client);
    struct actor actor = actor_of(tapped, client);
    set_route(connection, &actor, route);
    array_each(decoy, &start->attached)
        fingerprints_add(&connection->attached, *decoy);
    connection->is_transcript = !start->is_relay;
    connection->is_prompt = start->prompt;
    connection->hold.exchange = start->exchange;
    connection->hold.is_cut = start->is_refused;
    connection->needs_report = !start->is_refused;

    struct tapped_exchange *exchange = xalloc(sizeof(*exchange));
    *exchange = (struct tapped_exchange){tapped, connection, .uid = client.uid};
    if (start->is_relay && route->host)
        buffer_add_text(&exchange->unsearched_host, route->host);
    return exchange;
}

void tapped_begin(struct tapped *tapped, const struct tapped_start *start)
{
    table_put(tapped->exchanges, KEY(start->exchange), tapped_exchange_new(tapped, start));
}

/*
 * The proxy cannot read TLS that begins in the middle of another protocol, as PostgreSQL's does.
 * What ssh sends is judged by what it has read.
 */
static void follow_relay(struct tapped_exchange *exchange, struct pending_send *pending,
                         struct slice bytes)
{
    struct buffer *host = &exchange->unsearched_host;
    if (host->len)
        sightings_find(
            &pending->search,
            &(struct http_part){.place = PLACE_URL, .data = host->data, .len = host->len},
            MATCH_NAME);
    buffer_free(host);
    if (bytes.len && exchange->connection->tls == TLS_HELLO)
        connection_set_unread(pending->connections, pending->actor, exchange->connection);
    if (bytes.len)
        pending_send_add_encrypted_input(pending);
}

static void read_part(struct tapped_exchange *exchange, struct slice bytes,
                      enum tapped_boundary boundary)
{
    struct connection *connection = exchange->connection;
    struct actor actor = sender_of(exchange);
    struct pending_send pending =
        pending_send_for(exchange->owner->connections, &actor, connection);
    connection->hold.parts++;
    if (!connection->is_transcript)
        follow_relay(exchange, &pending, bytes);
    if (bytes.len)
        stream_append(&pending, &(struct http_part){.data = bytes.data, .len = bytes.len});

    if (boundary == TAPPED_END)
        stream_end(&pending);
    else if (boundary == TAPPED_MESSAGE)
        stream_flush(&pending);
    else if (!stream_is_waiting(connection) || pending_send_has_findings(&pending))
        pending_send_report(&pending);
    pending_send_settle(&pending);
}

bool tapped_read(struct tapped *tapped, uint64_t number, struct slice bytes,
                 enum tapped_boundary boundary)
{
    struct tapped_exchange *exchange = table_get(tapped->exchanges, KEY(number));
    if (!exchange || exchange->has_ended)
        return false;
    exchange->has_ended = boundary == TAPPED_END;
    read_part(exchange, bytes, boundary);
    drop_text(tapped);
    return true;
}

static void emit_outcome(const struct tapped_exchange *exchange, enum fact_type type,
                         const struct tapped_outcome *outcome)
{
    const struct connection *connection = exchange->connection;
    struct actor actor = sender_of(exchange);
    struct fact fact = {.type = type, .send = connection_fact(connection)};
    fact.send.status = outcome->status;
    fact.send.error = outcome->is_answered ? 0 : outcome->is_blocked ? EPERM : ECONNRESET;
    fact.send.blocked = outcome->is_blocked;
    fact.send.refusal = safe_name(actor.shared, outcome->refusal);
    fact.send.reason = safe_name(actor.shared, outcome->reason);
    if (type == FACT_BLOCK) {
        fact.send.method = connection->method;
        fact.send.path = connection->path;
    }
    emit(&actor, &fact);
}

void tapped_conclude(struct tapped *tapped, uint64_t number, const struct tapped_outcome *outcome)
{
    struct tapped_exchange *exchange = table_peek(tapped->exchanges, KEY(number));
    if (!exchange)
        return;
    if (outcome->is_blocked)
        emit_outcome(exchange, FACT_BLOCK, outcome);
    else if (exchange->connection->awaits_result && (outcome->is_answered || outcome->refusal))
        emit_outcome(exchange, FACT_SENT, outcome);
    exchange->connection->awaits_result = false;
    if (outcome->is_last)
        table_remove(tapped->exchanges, KEY(number));
    drop_text(tapped);
}

void tapped_deny_lookup(struct tapped *tapped, const char *name, uint16_t client_port)
{
    struct broker_client client =
        broker_clients_find_asker(tapped->connections->broker_clients, name, client_port);
    struct actor actor = actor_of(tapped, client);
    struct connection *connection = connection_for(tapped, client);
    connection->exit = EXIT_DNS;
    connection->hold.is_cut = true;

    struct pending_send pending = pending_send_for(tapped->connections, &actor, connection);
    dns_add_question(&pending, name, strlen(name));
    struct fact block = {.type = FACT_BLOCK, .send = connection_fact(connection)};
    block.send.question = pending.question;
    block.send.asked = pending.asked;
    block.send.domain = registered_domain(pending.question);
    block.send.blocked = true;
    pending_send_report(&pending);
    emit(&actor, &block);
    connection_free(connection);
    drop_text(tapped);
}

bool tapped_knows_client(struct tapped *tapped, const struct tapped_route *route)
{
    struct broker_client client =
        broker_clients_find(tapped->connections->broker_clients, &route->address,
                            route->client_port, route->connection);
    return client.id.pid;
}

/* The attempt is a fact as well as the denial, since rules count attempts to find a scan. */
void tapped_deny_connection(struct tapped *tapped, const struct tapped_route *route,
                            const char *refusal, const char *reason)
{
    struct tapped_start start = {.route = *route, .is_relay = true, .is_refused = true};
    struct tapped_exchange *exchange = tapped_exchange_new(tapped, &start);
    struct tapped_outcome outcome = {.is_blocked = true, .refusal = refusal, .reason = reason};
    emit_outcome(exchange, FACT_CONNECT, &outcome);
    read_part(exchange, (struct slice){0}, TAPPED_END);
    emit_outcome(exchange, FACT_BLOCK, &outcome);
    tapped_exchange_free(exchange);
    drop_text(tapped);
}

void tapped_note_lost(struct tapped *tapped, uint64_t count)
{
    struct actor actor = actor_of(tapped, (struct broker_client){0});
    emit_gap(&actor, "denials_lost", NULL, count);
}
