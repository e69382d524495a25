/*
 * What a sandbox's connections share, and their clock. Timeouts are checked once a second, so a
 * request only stores a number, and sets no timer.
 */
#include "broker/http/http.h"

#include <event2/event.h>
#include <signal.h>

#include "base/guarded.h"
#include "broker/http/upstream/pool.h"

static void check_exchange(struct exchange *exchange, uint64_t now)
{
    const struct chain_end *client = exchange_client(exchange);
    uint64_t client_silence = now - client->last_active;
    uint64_t silence = MIN(client_silence, now - exchange_upstream(exchange)->last_active);
    bool awaits_body =
        exchange->kind == EXCHANGE_HTTP && !client->received_end && !chain_end_is_paused(client);

    if (client->has_hung_up && !exchange->is_abandoned && client_silence > HUNG_UP_S) {
        exchange_close(exchange);
    } else if (exchange->responding) {
        /* A stream of events, or a tunnel, may be silent for as long as it likes. */
        if (!exchange_is_tunnel(exchange) && client->backlog >= BACKLOG_FULL &&
            client_silence > UNREAD_S)
            exchange_refusef(exchange, 408, "timeout",
                             "The client read none of the response for %d seconds.", UNREAD_S);
    } else if (awaits_body) {
        /* A body of unknown length is still being made, as when git packs a push. */
        int limit = exchange->request.length == LENGTH_UNKNOWN ? ANSWER_S : BODY_SILENCE_S;
        if (client_silence > (uint64_t)limit)
            exchange_refusef(exchange, 408, "timeout",
                             "No more of the request's body came for %d seconds.", limit);
    } else if (silence > ANSWER_S) {
        exchange_refusef(exchange, 504, "timeout", "%s did not answer for %d seconds.",
                         exchange->route.host, ANSWER_S);
    }
}

static void expire_exchanges(struct transports *transports)
{
    /* One refusal can close other exchanges too, which takes them off the list. */
    ARRAY(struct exchange *) open = {0};
    for (struct exchange *exchange = transports->session->open; exchange; exchange = exchange->next)
        *array_push(&open) = exchange;
    array_each(exchange, &open)
        check_exchange(*exchange, transports->now);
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
    transports->input = require_memory(guarded_block_reserve(READ_SIZE));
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
    while (all->session->open)
        exchange_close(all->session->open);
    exchanges_sweep(all->session);
    transports_destroy(all);
    pool_prune(all);
    event_free(all->ticker);
    guarded_block_free(all->input);
    free(take_ptr(*transports));
}
