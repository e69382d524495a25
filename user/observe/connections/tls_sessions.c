#include "observe/connections/tls_sessions.h"

#include "base/clock.h"
#include "base/guarded.h"
#include "observe/connections/senders.h"
#include "observe/connections/stream.h"

#define SESSIONS_MAX 1024
/* A library is handed a whole upload at once, and only then writes to its socket. */
#define SESSION_BYTES ((size_t)64 << 20)
#define ALL_BYTES ((size_t)96 << 20)
/*
 * How long plaintext waits: a TLS library may be handed it before the handshake has begun. Under
 * enforcement it waits for as long as there is room, since a leak must be stopped at the right
 * socket.
 */
#define PATIENCE (5 * SECOND)

struct session_key {
    struct process_id process;
    uint64_t session;
};

struct tls_sessions {
    struct connections *connections;
    struct table *waiting; /* of struct waiting_plaintext */
    struct table *sockets; /* the channel that each session last left by */
    size_t size;           /* of all that waits */
};

struct waiting_plaintext {
    struct tls_sessions *owner;
    struct session_key key;
    char *sandbox;
    ARRAY(struct event *) events;
    size_t size;
    uint64_t due;
    bool is_marked; /* the process was, at any of the events */
};

static size_t size_of(const struct event *event)
{
    return sizeof(*event) + event->text_size + event->data_size;
}

static void free_session(void *value)
{
    struct waiting_plaintext *session = value;
    session->owner->size -= session->size;
    array_each(event, &session->events)
        guarded_block_free(*event);
    array_free(&session->events);
    free(session->sandbox);
    free(session);
}

struct tls_sessions *tls_sessions_new(struct connections *connections)
{
    struct tls_sessions *sessions = xalloc(sizeof(*sessions));
    sessions->connections = connections;
    sessions->waiting = table_named("stage_tls_sessions", table_new(SESSIONS_MAX, free_session));
    sessions->sockets = table_new(SESSIONS_MAX, free);
    return sessions;
}

void tls_sessions_free(struct tls_sessions **sessions)
{
    struct tls_sessions *taken = take_ptr(*sessions);
    if (!taken)
        return;
    table_free(&taken->waiting);
    table_free(&taken->sockets);
    free(taken);
}

static void feed(struct pending_send *pending, struct waiting_plaintext *session)
{
    pending->actor->is_marked |= session->is_marked;
    array_each(event, &session->events)
        stream_feed(pending, *event);
    struct session_key key = session->key;
    table_remove(session->owner->waiting, KEY(key));
}

void tls_sessions_bind(struct tls_sessions *sessions, struct pending_send *pending, uint64_t id)
{
    struct session_key key = {pending->actor->id, id};
    struct waiting_plaintext *session = table_peek(sessions->waiting, KEY(key));
    if (pending->connection->session != id)
        table_put(sessions->sockets, KEY(key),
                  xmemdup(&pending->connection->channel, sizeof(struct channel)));
    pending->connection->tls = TLS_READ;
    /*
     * The sensor counts each session's offsets from zero, and a change of key makes a new session.
     */
    if (pending->connection->session != id)
        pending->connection->plain.position = (struct stream_position){0};
    pending->connection->session = id;
    if (session)
        feed(pending, session);
}

/*
 * Prefers the socket that the session last used. But a library reuses a session's address, so a new
 * handshake that has had no plaintext yet is likelier still.
 */
static struct channel likeliest_socket(struct tls_sessions *sessions, const struct session_key *key)
{
    const struct sending_process *sender =
        senders_find(sessions->connections->senders, key->process);
    const struct channel *bound = table_peek(sessions->sockets, KEY(*key));
    const struct channel *newest =
        sender && sender->last_hello.kind != CHANNEL_NONE ? &sender->last_hello : NULL;
    const struct connection *connection =
        newest ? connection_find(sessions->connections, newest) : NULL;
    if (bound && !(connection && connection->tls == TLS_HELLO))
        return *bound;
    return newest ? *newest : (struct channel){.id = {.inode = key->session}};
}

/* No write has named the session, so its plaintext is reported as sent by the likeliest socket. */
static void give_up(struct tls_sessions *sessions, struct waiting_plaintext *session)
{
    struct connections *connections = sessions->connections;
    struct actor actor = {.shared = connections->shared,
                          .sandbox = sandboxes_find(connections->sandboxes, session->sandbox),
                          .id = session->key.process};
    struct event event = {.write.channel = likeliest_socket(sessions, &session->key)};
    if (!actor.sandbox) {
        struct session_key key = session->key;
        table_remove(sessions->waiting, KEY(key));
        return;
    }

    struct pending_send pending =
        pending_send_for(connections, &actor, connection_of(connections, &actor, &event, false));
    pending.connection->process = actor.id;
    tls_sessions_bind(sessions, &pending, session->key.session);
    pending_send_report(&pending);
}

void tls_sessions_expire(struct tls_sessions *sessions, uint64_t boottime,
                         const struct process_id *process)
{
    table_each(entry, sessions->waiting) {
        struct waiting_plaintext *session = table_value(entry);
        if (session->due <= boottime && (!process || process->pid == session->key.process.pid))
            give_up(sessions, session);
    }
}

void tls_sessions_keep(struct tls_sessions *sessions, const struct actor *actor,
                       const struct event *plaintext)
{
    const struct observer_shared *shared = actor->shared;
    while (table_count(sessions->waiting) == SESSIONS_MAX || sessions->size > ALL_BYTES)
        give_up(sessions, table_value(table_first(sessions->waiting)));

    struct session_key key = {actor->id, plaintext->write.session};
    struct waiting_plaintext *session = table_peek(sessions->waiting, KEY(key));
    if (!session) {
        session = table_put(sessions->waiting, KEY(key), xalloc(sizeof(*session)));
        *session = (struct waiting_plaintext){
            sessions, key, xstrdup(actor->sandbox->id),
            .due = shared->egress ? NEVER : shared->clock.boottime + PATIENCE};
    }
    struct event *copy = require_memory(guarded_block_reserve(size_of(plaintext)));
    *array_push(&session->events) = memcpy(copy, plaintext, size_of(plaintext));
    session->is_marked |= actor->is_marked;
    session->size += size_of(plaintext);
    sessions->size += size_of(plaintext);
    struct sending_process *sender = senders_add(sessions->connections->senders, actor->id);
    if (sender)
        sender->has_waiting = true;
    if (session->size > SESSION_BYTES)
        give_up(sessions, session);
}
