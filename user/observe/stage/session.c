/* TLS plaintext that comes without its socket, and waits for the write that names it. */
#include "base/clock.h"
#include "observe/stage/connection.h"
#include "observe/stage/sandbox.h"

#define SESSIONS_MAX 1024
/* A library is handed a whole upload at once, and only then writes to its socket. */
#define SESSION_BYTES ((size_t)64 << 20)
#define ALL_BYTES ((size_t)96 << 20)
/*
 * A library may be handed plaintext before its handshake has even begun. Enforcement waits for as
 * long as there is room, since a leak must be stopped at the right socket.
 */
#define PATIENCE (5 * SECOND)

struct session_key {
    struct process_id process;
    uint64_t session;
};

struct session {
    struct observer *observer;
    struct session_key key;
    char *sandbox;
    ARRAY(struct event *) events;
    size_t size;
    uint64_t due;
};

static size_t size_of(const struct event *event)
{
    return sizeof(*event) + event->text_size + event->data_size;
}

static void free_session(void *value)
{
    struct session *session = value;
    session->observer->plaintext_waiting -= session->size;
    array_each(event, &session->events) {
        explicit_bzero(*event, size_of(*event));
        free(*event);
    }
    array_free(&session->events);
    free(session->sandbox);
    free(session);
}

void sessions_init(struct observer *observer)
{
    observer->sessions = table_named("stage_tls_sessions", table_new(SESSIONS_MAX, free_session));
    observer->bindings = table_new(SESSIONS_MAX, free);
}

static void feed(struct draft *draft, struct session *session)
{
    array_each(event, &session->events) {
        session->observer->marked |= (*event)->mark != 0;
        stream_feed(draft, *event);
    }
    struct session_key key = session->key;
    table_remove(session->observer->sessions, KEY(key));
}

void session_bind(struct draft *draft, uint64_t id)
{
    struct session_key key = {draft->actor->id, id};
    struct session *session = table_peek(draft->actor->observer->sessions, KEY(key));
    if (draft->connection->session != id)
        table_put(draft->actor->observer->bindings, KEY(key),
                  xmemdup(&draft->connection->channel, sizeof(struct channel)));
    draft->connection->tls = TLS_READ;
    /* A new key is a new session to the sensor, whose offsets start again. */
    if (draft->connection->session != id)
        draft->connection->plain.position = (struct stream_position){0};
    draft->connection->session = id;
    if (session)
        feed(draft, session);
}

/* A session's address is used again, so a handshake that has had no plaintext comes first. */
static struct channel likeliest_socket(struct observer *observer, const struct session_key *key)
{
    const struct process *process = table_peek(observer->processes, KEY(key->process.pid));
    const struct channel *bound = table_peek(observer->bindings, KEY(*key));
    const struct channel *newest =
        process && process->last_hello.kind != CHANNEL_NONE ? &process->last_hello : NULL;
    const struct connection *connection = newest ? connection_find(observer, newest) : NULL;
    if (bound && !(connection && connection->tls == TLS_HELLO))
        return *bound;
    return newest ? *newest : (struct channel){.id = {.inode = key->session}};
}

/* No write has claimed it. */
static void give_up(struct observer *observer, struct session *session)
{
    struct actor actor = {observer, sandbox_named(observer, session->sandbox),
                          session->key.process};
    struct event event = {.write.channel = likeliest_socket(observer, &session->key)};
    if (!actor.sandbox) {
        struct session_key key = session->key;
        table_remove(observer->sessions, KEY(key));
        return;
    }

    struct draft draft = {.actor = &actor, .connection = connection_of(&actor, &event, false)};
    bool marked = observer->marked;
    draft.connection->process = actor.id;
    session_bind(&draft, session->key.session);
    draft_send(&draft);
    observer->marked = marked;
}

void sessions_expire(struct observer *observer, uint64_t boottime, const struct process_id *id)
{
    table_each(entry, observer->sessions) {
        struct session *session = table_value(entry);
        if (session->due <= boottime && (!id || id->pid == session->key.process.pid))
            give_up(observer, session);
    }
}

void session_keep(const struct actor *actor, struct process *process, const struct event *event)
{
    struct observer *observer = actor->observer;
    while (table_count(observer->sessions) == SESSIONS_MAX ||
           observer->plaintext_waiting > ALL_BYTES)
        give_up(observer, table_value(table_first(observer->sessions)));

    struct session_key key = {actor->id, event->write.session};
    struct session *session = table_peek(observer->sessions, KEY(key));
    if (!session) {
        session = table_put(observer->sessions, KEY(key), xalloc(sizeof(*session)));
        *session = (struct session){
            observer, key, xstrdup(actor->sandbox->id),
            .due = observer->options.egress ? NEVER : observer->boottime + PATIENCE};
    }
    *array_push(&session->events) = xmemdup(event, size_of(event));
    session->size += size_of(event);
    observer->plaintext_waiting += size_of(event);
    process->has_waiting = true;
    if (session->size > SESSION_BYTES)
        give_up(observer, session);
}
