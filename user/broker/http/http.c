/*
 * What a sandbox's connections share, and their clock. Timeouts are checked once a second, so a
 * request only stores a number, and sets no timer.
 */
#include "broker/http/http.h"

#include <event2/event.h>
#include <signal.h>

#include "base/guarded.h"
#include "broker/http/upstream/pool.h"

static uint64_t silence_of(const struct chain_end *end)
{
    return end->filter.exchange->session->transports->now - end->last_active;
}

/* An open tunnel may be silent for as long as it likes. One that is half closed may be dead. */
static void check_tunnel(struct exchange *exchange, uint64_t silence)
{
    int limit = exchange->kind == EXCHANGE_WEBSOCKET ? HUNG_UP_S : ANSWER_S;
    if ((exchange_client(exchange)->is_done || exchange_upstream(exchange)->is_done) &&
        silence > (uint64_t)limit)
        exchange_close(exchange);
}

static void check_body(struct exchange *exchange)
{
    /* A body of unknown length is still being made, as when git packs a push. */
    int limit = exchange->request.length == LENGTH_UNKNOWN ? ANSWER_S : BODY_SILENCE_S;
    if (silence_of(exchange_client(exchange)) > (uint64_t)limit)
        exchange_refusef(exchange, 408, "timeout",
                         "No more of the request's body came for %d seconds.", limit);
}

/* A stream of events may be silent too, so only the client's reading has a limit. */
static void check_response(struct exchange *exchange)
{
    const struct chain_end *client = exchange_client(exchange);
    if (client->backlog >= BACKLOG_FULL && silence_of(client) > UNREAD_S)
        exchange_refusef(exchange, 408, "timeout",
                         "The client read none of the response for %d seconds.", UNREAD_S);
}

static void check_exchange(struct exchange *exchange)
{
    const struct chain_end *client = exchange_client(exchange);
    uint64_t silence = MIN(silence_of(client), silence_of(exchange_upstream(exchange)));
    if (client->has_hung_up && !exchange->is_abandoned && silence_of(client) > HUNG_UP_S)
        exchange_close(exchange);
    else if (exchange->responding && exchange_is_tunnel(exchange))
        check_tunnel(exchange, silence);
    else if (exchange->responding)
        check_response(exchange);
    else if (exchange->kind == EXCHANGE_HTTP && !client->received_end &&
             !chain_end_is_paused(client))
        check_body(exchange);
    else if (silence > ANSWER_S)
        exchange_refusef(exchange, 504, "timeout", "%s did not answer for %d seconds.",
                         exchange->route.host, ANSWER_S);
}

static void expire_exchanges(struct transports *transports)
{
    /* One refusal can close other exchanges too, which takes them off the list. */
    ARRAY(struct exchange *) open = {0};
    for (struct exchange *exchange = transports->session->open; exchange; exchange = exchange->next)
        *array_push(&open) = exchange;
    array_each(exchange, &open)
        check_exchange(*exchange);
    array_free(&open);
}

void transports_tick(struct transports *transports)
{
    transports->now++;
    expire_exchanges(transports);
    transports_expire(transports);
    pool_prune(transports);
}

static void on_tick(_unused_ int fd, _unused_ short what, void *transports)
{
    transports_tick(transports);
}

struct transports *transports_new(struct broker_session *session)
{
    /* OpenSSL writes to sockets with write(). */
    signal(SIGPIPE, SIG_IGN);
    struct transports *transports = xalloc(sizeof(*transports));
    transports->session = session;
    transports->input = session->parent ? session->parent->transports->input
                                        : require_memory(guarded_block_reserve(READ_SIZE));
    transports->now = 1;
    transports->ticker =
        require_memory(event_new(session->events, -1, EV_PERSIST, on_tick, transports));
    event_add(transports->ticker, &(struct timeval){.tv_sec = 1});
    return transports;
}

void transports_free(struct transports **transports)
{
    struct transports *all = *transports;
    if (!all)
        return;
    exchanges_refuse_all(all->session, &(struct refusal){503, "busy", "The broker is ending.", 0});
    exchanges_sweep(all->session);
    transports_destroy(all);
    pool_prune(all);
    event_free(all->ticker);
    if (!all->session->parent)
        guarded_block_free(all->input);
    free(take_ptr(*transports));
}
