#include "broker/http/io/transport.h"

#include <errno.h>
#include <event2/event.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <utlist.h>

/* After a failed write, at most this many reads look for what the peer said before it left. */
#define LAST_READS 16

static const struct timeval next_round = {0};

static void join(struct peer_transport *transport, struct transports *all)
{
    transport->all = all;
    DL_APPEND(all->list, transport);
    all->count++;
}

static void leave(struct peer_transport *transport)
{
    DL_DELETE(transport->all->list, transport); /* NOLINT(clang-analyzer-core.NullDereference) */
    transport->all->count--;
}

static void destroy(struct peer_transport *transport)
{
    leave(transport);
    event_free(transport->readable);
    event_free(transport->writable);
    event_free(transport->woken);
    stream_socket_close(&transport->socket, transport->ending != ENDING_CLEAN);
    byte_queue_free(&transport->output);
    buffer_free(&transport->unread);
    free(transport);
}

/* Returns what the owner leaves. If it hands the transport over, the next owner has its turn. */
static struct slice offer(struct peer_transport *transport, struct slice bytes)
{
    const struct transport_handlers *asked = NULL;
    while (bytes.len && transport->handlers && transport->handlers != asked) {
        asked = transport->handlers;
        if (asked->receive)
            bytes = slice_from(bytes, asked->receive(transport, bytes));
    }
    return bytes;
}

static void offer_unread(struct peer_transport *transport)
{
    struct buffer *unread = &transport->unread;
    size_t left = offer(transport, slice_of_buffer(unread)).len;
    if (!left)
        buffer_free(unread);
    else if (left < unread->len)
        buffer_drop_front(unread, unread->len - left);
}

static void offer_fresh(struct peer_transport *transport, struct slice bytes)
{
    bool follows_unread = transport->unread.len;
    if (!follows_unread)
        bytes = offer(transport, bytes);
    if (bytes.len)
        buffer_add(&transport->unread, bytes.data, bytes.len);
    if (follows_unread)
        offer_unread(transport);
}

/* Stops short of the read that would only say -EAGAIN. Returns the last read's result. */
static ssize_t read_input(struct peer_transport *transport)
{
    char *input = transport->all->input;
    size_t len = 0;
    ssize_t got;
    do {
        got = stream_socket_read(&transport->socket, input + len, READ_SIZE - len);
        len += MAX(got, 0);
        transport->holds_input = got > 0 && stream_socket_holds_input(&transport->socket);
    } while (transport->holds_input && len < READ_SIZE);

    transport->at_end = !got;
    transport->read_needs_room = got == -EAGAIN && transport->socket.needs_room;
    if (len) {
        transport->last_active = transport->all->now;
        offer_fresh(transport, (struct slice){input, len});
    }
    return got;
}

static bool wants_input(const struct peer_transport *transport)
{
    return !transport->is_paused && !transport->at_end && transport->unread.len <= HEAD_SIZE_MAX;
}

static int take_input(struct peer_transport *transport, bool is_readable)
{
    if (transport->unread.len && !transport->is_paused)
        offer_unread(transport);
    if (!is_readable || !transport->handlers || !wants_input(transport))
        return 0;
    ssize_t got = read_input(transport);
    return got < 0 && got != -EAGAIN ? (int)got : 0;
}

static int write_queued(struct peer_transport *transport)
{
    while (transport->output.len) {
        ssize_t sent =
            stream_socket_write(&transport->socket, byte_queue_front(&transport->output));
        if (sent < 0)
            return (int)sent;
        byte_queue_drop(&transport->output, sent);
        transport->written += sent;
        transport->last_active = transport->all->now;
    }
    if (!transport->shuts_down || transport->is_shut_down)
        return 0;
    int err = stream_socket_shut_down(&transport->socket);
    transport->is_shut_down = !err;
    return err;
}

/* Writes what the socket takes, and gives the owner another turn if it may be waiting for that. */
static int flush(struct peer_transport *transport)
{
    bool was_full = transport_is_full(transport), was_shut_down = transport->is_shut_down;
    int err = write_queued(transport);
    if (err == -EAGAIN && transport->socket.needs_room)
        event_add(transport->writable, NULL);
    if (was_full != transport_is_full(transport) || was_shut_down != transport->is_shut_down)
        transport_wake(transport);
    return err == -EAGAIN ? 0 : err;
}

/* A server can answer and close while a request is still being sent. The answer says why. */
static void read_last_words(struct peer_transport *transport)
{
    for (int i = 0; i < LAST_READS && transport->handlers && !transport->at_end; i++) {
        if (read_input(transport) <= 0)
            return;
    }
}

/*
 * Most pauses are over before the loop polls again. So the socket is taken out of the poll only
 * once it has been reported in vain, which saves two system calls for each pause.
 */
static void watch_input(struct peer_transport *transport, bool was_reported)
{
    bool reads = wants_input(transport) && !transport->read_needs_room;
    if (reads && !transport->is_reading) {
        event_add(transport->readable, NULL);
        transport->is_reading = true;
    } else if (!reads && was_reported) {
        event_del(transport->readable);
        transport->is_reading = false;
    }
    if (transport->read_needs_room && !transport->is_paused)
        event_add(transport->writable, NULL);
    /* Not in this round, or one fast sender could keep the loop from ever polling the others. */
    if (reads && transport->holds_input)
        event_add(transport->woken, &next_round);
}

/* To close a socket that has unread input would reset it, and the peer could miss the output. */
static bool linger(struct peer_transport *transport, bool is_readable)
{
    if (is_readable && !transport->at_end) {
        ssize_t got = recv(transport->socket.fd, transport->all->input, READ_SIZE, 0);
        transport->at_end = !got || (got < 0 && errno != EAGAIN);
        if (transport->is_shut_down)
            transport->last_active = transport->all->now;
    }
    if (transport->is_shut_down && !transport->deadline) {
        transport->deadline = transport->all->now + LINGER_S;
        transport->idle_limit = LINGER_SILENCE_S;
    }
    return !transport->is_shut_down || !transport->at_end;
}

static void wind_down(struct peer_transport *transport, bool is_readable)
{
    buffer_free(&transport->unread);
    transport->holds_input = transport->read_needs_room = false;
    bool lives = transport->ending != ENDING_ABORT && !flush(transport) &&
                 (transport->ending == ENDING_CLEAN || transport->output.len) &&
                 linger(transport, is_readable);
    if (lives)
        watch_input(transport, is_readable && transport->at_end);
    else
        destroy(transport);
}

static void take_turn(_unused_ int fd, short what, void *context)
{
    struct peer_transport *transport = context;
    if (!transport->handlers) {
        wind_down(transport, what & EV_READ);
        return;
    }
    bool is_unwanted = (what & EV_READ) && (!wants_input(transport) || transport->read_needs_room);
    bool is_readable = what & (transport->read_needs_room ? EV_WRITE : EV_READ | EV_TIMEOUT);
    int err = take_input(transport, is_readable);
    if (!err && transport->handlers)
        transport->handlers->advance(transport);
    if (!err && transport->handlers && (err = flush(transport)))
        read_last_words(transport);

    if (err && transport->handlers)
        transport->handlers->fail(transport, err);
    else if (transport->handlers)
        watch_input(transport, is_unwanted);
}

struct peer_transport *transport_new(struct transports *all, int socket, SSL *tls)
{
    struct event_base *events = all->session->events;
    struct peer_transport *transport = xalloc(sizeof(*transport));
    transport->socket = stream_socket_adopt(socket, tls);
    transport->holds_input = stream_socket_holds_input(&transport->socket);
    transport->readable =
        require_memory(event_new(events, socket, EV_READ | EV_PERSIST, take_turn, transport));
    transport->writable = require_memory(event_new(events, socket, EV_WRITE, take_turn, transport));
    transport->woken = require_memory(evtimer_new(events, take_turn, transport));
    join(transport, all);
    return transport;
}

/* Each session has a clock of its own. */
void transport_move(struct peer_transport *transport, struct transports *to)
{
    leave(transport);
    join(transport, to);
    transport->deadline = transport->idle_limit = 0;
    transport->last_active = to->now;
}

void transport_hand_over(struct peer_transport *transport,
                         const struct transport_handlers *handlers, void *owner)
{
    transport->handlers = handlers;
    transport->owner = owner;
    transport->is_paused = false;
    transport->deadline = transport->idle_limit = 0;
    transport->last_active = transport->all->now;
    transport_wake(transport);
}

int transport_accept_tls(struct peer_transport *transport, SSL *tls)
{
    /* The answer to a CONNECT may still be queued, and must not be encrypted. */
    int err = write_queued(transport);
    if (err) {
        SSL_free(tls);
        return err;
    }
    stream_socket_accept_tls(&transport->socket, tls, slice_of_buffer(&transport->unread));
    buffer_free(&transport->unread);
    transport->holds_input = true;
    transport->at_end = false;
    return 0;
}

void transport_wake(struct peer_transport *transport)
{
    event_active(transport->woken, 0, 0);
}

void transport_close(struct peer_transport **transport, enum transport_ending ending)
{
    struct peer_transport *closed = take_ptr(*transport);
    if (!closed)
        return;
    transport_hand_over(closed, NULL, NULL);
    closed->ending = ending;
    closed->shuts_down = ending == ENDING_CLEAN;
    closed->idle_limit = UNREAD_S;
}

static bool is_overdue(const struct peer_transport *transport)
{
    uint64_t now = transport->all->now;
    return (transport->deadline && now > transport->deadline) ||
           (transport->idle_limit && now > transport->last_active + transport->idle_limit);
}

void transports_expire(struct transports *all)
{
    for (struct peer_transport *next, *transport = all->list; transport; transport = next) {
        next = transport->next;
        if (!is_overdue(transport))
            continue;
        if (transport->handlers) {
            transport->handlers->fail(transport, -ETIMEDOUT);
            continue;
        }
        if (transport->output.len)
            transport->ending = ENDING_ABORT;
        destroy(transport);
    }
}

void transports_drop_oldest(struct transports *all)
{
    struct peer_transport *oldest = all->list;
    if (oldest->handlers)
        oldest->handlers->fail(oldest, -ECANCELED);
    destroy(oldest);
}

void transports_destroy(struct transports *all)
{
    for (struct peer_transport *transport = all->list; transport; transport = transport->next) {
        if (transport->handlers)
            transport->handlers->fail(transport, -ECANCELED);
    }
    for (struct peer_transport *next, *transport = all->list; transport; transport = next) {
        next = transport->next;
        destroy(transport);
    }
}
