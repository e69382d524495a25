#include "observe/connections/tapped.h"

#include <errno.h>

#include "observe/connections/budgets.h"
#include "observe/connections/clients.h"
#include "observe/connections/content.h"
#include "observe/connections/dns.h"
#include "observe/connections/head_cache.h"
#include "observe/connections/stream.h"
#include "observe/credentials/credentials.h"
#include "observe/names/domain.h"

/* More than the proxy lets a sandbox have open. The next part of an evicted one is refused. */
#define EXCHANGES_MAX 65536

struct tapped_sandbox {
    struct observed_sandbox *observed;
    /* Held for good, since a budget that no connection holds starts afresh. */
    struct content_budget *budget;
};

struct tapped {
    struct connections *connections;
    struct table *sandboxes; /* of struct tapped_sandbox, by lease. The watch's own has 0 */
    struct table *exchanges; /* of struct tapped_exchange, by the broker's number */
    struct head_cache *head_cache;
};

struct tapped_exchange {
    struct tapped *owner;
    struct connection *connection;
    uint64_t lease;
    uid_t uid;
    struct buffer unsearched_host; /* a relay's, which is in no Host header */
    bool has_ended;
    bool is_audited;
};

static void tapped_exchange_free(void *value)
{
    struct tapped_exchange *exchange = value;
    table_remove(exchange->owner->connections->waiting, KEY(exchange->connection->number));
    connection_free(exchange->connection);
    buffer_free(&exchange->unsearched_host);
    free(exchange);
}

static void tapped_sandbox_free(void *value)
{
    budget_release(&((struct tapped_sandbox *)value)->budget);
    free(value);
}

static void add_sandbox(struct tapped *tapped, uint64_t lease, struct observed_sandbox *observed)
{
    struct tapped_sandbox *sandbox = xalloc(sizeof(*sandbox));
    sandbox->observed = observed;
    sandbox->budget = budget_hold(tapped->connections->budgets, observed->serial);
    table_put(tapped->sandboxes, KEY(lease), sandbox);
}

struct tapped *tapped_new(struct connections *connections)
{
    struct tapped *tapped = xalloc(sizeof(*tapped));
    tapped->connections = connections;
    tapped->sandboxes = table_new(SIZE_MAX, tapped_sandbox_free); /* the observer bounds them */
    tapped->exchanges =
        table_named("stage_exchanges", table_new(EXCHANGES_MAX, tapped_exchange_free));
    tapped->head_cache = head_cache_new();
    add_sandbox(tapped, 0, sandboxes_only(connections->sandboxes));
    return tapped;
}

void tapped_free(struct tapped **tapped)
{
    struct tapped *taken = take_ptr(*tapped);
    if (!taken)
        return;
    table_free(&taken->exchanges);
    head_cache_free(&taken->head_cache);
    table_free(&taken->sandboxes);
    free(taken);
}

static struct actor actor_of(const struct tapped *tapped, uint64_t lease,
                             struct broker_client client)
{
    const struct tapped_sandbox *sandbox = table_peek(tapped->sandboxes, KEY(lease));
    return (struct actor){tapped->connections->shared,
                          sandbox ? sandbox->observed
                                  : sandboxes_only(tapped->connections->sandboxes),
                          client.id, client.uid, client.mark != 0};
}

static struct actor sender_of(const struct tapped_exchange *exchange)
{
    const struct connection *connection = exchange->connection;
    return actor_of(exchange->owner, exchange->lease,
                    (struct broker_client){connection->process, exchange->uid, connection->mark});
}

static void drop_text(const struct tapped *tapped)
{
    fact_sink_drop_text(tapped->connections->shared->sink);
}

void tapped_begin_lease(struct tapped *tapped, uint64_t lease, const char *id)
{
    if (table_peek(tapped->sandboxes, KEY(lease)))
        return;
    struct observed_sandbox *sandbox = sandboxes_add_leased(tapped->connections->sandboxes, id);
    if (sandbox)
        add_sandbox(tapped, lease, sandbox);
    else
        emit_gap(&(struct actor){.shared = tapped->connections->shared}, "sandboxes_full", NULL, 1);
    drop_text(tapped);
}

void tapped_end_lease(struct tapped *tapped, uint64_t lease)
{
    if (!lease || !table_peek(tapped->sandboxes, KEY(lease)))
        return;
    struct actor actor = actor_of(tapped, lease, (struct broker_client){0});
    credentials_report_losses(&actor);
    table_remove(tapped->sandboxes, KEY(lease));
    sandbox_end(actor.sandbox);
    drop_text(tapped);
}

void tapped_add_credential(struct tapped *tapped, uint64_t lease, const struct finding *finding,
                           const struct credential_fact *description)
{
    struct actor actor = actor_of(tapped, lease, (struct broker_client){0});
    credential_add(&actor, finding, description);
    drop_text(tapped);
}

static struct connection *connection_for(struct tapped *tapped, const struct actor *actor,
                                         struct broker_client client)
{
    struct connection *connection = xalloc(sizeof(*connection));
    connection->number = ++tapped->connections->last_number;
    connection->sandbox = xstrdup(actor->sandbox->id);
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
    connection->client = route->client;
    connection->tls = route->tls ? TLS_READ : TLS_NONE;
}

static struct tapped_exchange *tapped_exchange_new(struct tapped *tapped,
                                                   const struct tapped_start *start)
{
    const struct tapped_route *route = &start->route;
    struct broker_client client =
        broker_clients_find(tapped->connections->broker_clients, &route->address,
                            route->client_port, route->connection);
    struct actor actor = actor_of(tapped, route->lease, client);
    struct connection *connection = connection_for(tapped, &actor, client);
    set_route(connection, &actor, route);
    array_each(decoy, &start->attached)
        fingerprints_add(&connection->attached, *decoy);
    connection->is_transcript = !start->is_relay;
    connection->is_prompt = start->prompt;
    connection->hold.exchange = start->exchange;
    connection->hold.is_cut = start->is_refused;
    connection->needs_report = !start->is_refused;

    struct tapped_exchange *exchange = xalloc(sizeof(*exchange));
    *exchange = (struct tapped_exchange){tapped, connection, route->lease, .uid = client.uid};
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
    if (type == FACT_BLOCK || type == FACT_REQUEST) {
        fact.send.method = connection->method;
        fact.send.path = connection->path;
    }
    if (type == FACT_REQUEST && !fact.send.blocked)
        fact.send.attached = (fingerprint_list)LIST_OF(&connection->attached);
    emit(&actor, &fact);
}

/* Each request to `credtrace broker` gets one record, once it is answered, refused or given up. */
static void audit(struct tapped_exchange *exchange, struct tapped_outcome outcome)
{
    if (exchange->is_audited || !address_is_set(&exchange->connection->client))
        return;
    exchange->is_audited = true;
    if (outcome.is_blocked && !outcome.refusal)
        outcome.refusal = "not_allowed";
    outcome.is_blocked |= exchange->connection->hold.is_cut;
    emit_outcome(exchange, FACT_REQUEST, &outcome);
}

void tapped_conclude(struct tapped *tapped, uint64_t number, const struct tapped_outcome *outcome)
{
    struct tapped_exchange *exchange = table_peek(tapped->exchanges, KEY(number));
    if (!exchange)
        return;
    if (outcome->is_blocked)
        emit_outcome(exchange, FACT_BLOCK, outcome);
    else if (exchange->connection->awaits_result && !exchange->connection->hold.is_cut &&
             (outcome->is_answered || outcome->refusal))
        emit_outcome(exchange, FACT_SENT, outcome);
    audit(exchange, *outcome);
    exchange->connection->awaits_result = false;
    if (outcome->is_last)
        table_remove(tapped->exchanges, KEY(number));
    drop_text(tapped);
}

void tapped_deny_lookup(struct tapped *tapped, const char *name, uint16_t client_port)
{
    struct broker_client client =
        broker_clients_find_asker(tapped->connections->broker_clients, name, client_port);
    struct actor actor = actor_of(tapped, 0, client);
    struct connection *connection = connection_for(tapped, &actor, client);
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
    return client.id.pid || address_is_set(&route->client);
}

/* The attempt is a fact as well as the denial, since rules count attempts to find a scan. */
void tapped_deny_connection(struct tapped *tapped, const struct tapped_route *route,
                            const struct tapped_outcome *outcome)
{
    struct tapped_start start = {.route = *route, .is_relay = true, .is_refused = true};
    struct tapped_exchange *exchange = tapped_exchange_new(tapped, &start);
    if (outcome->is_blocked) {
        emit_outcome(exchange, FACT_CONNECT, outcome);
        read_part(exchange, (struct slice){0}, TAPPED_END);
        emit_outcome(exchange, FACT_BLOCK, outcome);
    }
    audit(exchange, *outcome);
    tapped_exchange_free(exchange);
    drop_text(tapped);
}

void tapped_note_lost(struct tapped *tapped, uint64_t count)
{
    struct actor actor = actor_of(tapped, 0, (struct broker_client){0});
    emit_gap(&actor, "denials_lost", NULL, count);
}
