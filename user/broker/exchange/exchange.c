#include "broker/exchange/exchange.h"

#include <stdarg.h>
#include <stdio.h>
#include <utlist.h>

#define SENTENCE_MAX 512

struct queued_piece {
    enum piece_type type;
    struct buffer bytes;
    struct queued_piece *prev, *next;
};

struct request_queue {
    struct queued_piece *pieces;
    bool has_end;
    bool waits;
};

static void add_filter(struct exchange *exchange, const struct filter_type *type)
{
    struct http_filter *filter = xalloc(MAX(type->size, sizeof(*filter)));
    *filter = (struct http_filter){type, exchange, exchange->filter_count, NULL};
    exchange->filters[exchange->filter_count++] = filter;
}

struct http_filter *exchange_new(struct broker_session *session, const struct filter_type *client,
                                 const struct route *route)
{
    struct exchange *exchange = xalloc(sizeof(*exchange));
    exchange->session = session;
    exchange->rules = session->rules;
    exchange->route = *route;
    exchange->route.host = xstrdup(route->host);
    exchange->request.length = exchange->response.length = LENGTH_UNKNOWN;
    add_filter(exchange, client);
    for (const struct filter_type *const *type = session->filters; *type; type++)
        add_filter(exchange, *type);
    DL_APPEND(session->open, exchange);
    return exchange->filters[0];
}

static void retire(struct exchange *exchange)
{
    exchange->closed = true;
    DL_DELETE(exchange->session->open, exchange);
    DL_APPEND(session_root(exchange->session)->closed, exchange);
}

void exchange_close(struct exchange *exchange)
{
    if (exchange->closed || exchange->is_abandoned)
        return;
    if (exchange->outlives_client)
        exchange->is_abandoned = true;
    else
        retire(exchange);
}

void exchange_refuse(struct exchange *exchange, const struct refusal *refusal)
{
    if (exchange->closed)
        return;
    retire(exchange);
    for (size_t i = exchange->filter_count; i-- > exchange->is_abandoned;) {
        struct http_filter *filter = exchange->filters[i];
        if (filter->type->refused)
            filter->type->refused(filter, refusal);
    }
}

void exchange_refusef(struct exchange *exchange, int status, const char *cause, const char *format,
                      ...)
{
    char sentence[SENTENCE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof(sentence), format, arguments);
    va_end(arguments);
    exchange_refuse(exchange, &(struct refusal){status, cause, sentence, 0});
}

void exchanges_refuse_all(struct broker_session *session, const struct refusal *refusal)
{
    while (session->open)
        exchange_refuse(session->open, refusal);
}

static struct queued_piece *dequeue(struct request_queue *queue)
{
    struct queued_piece *piece = queue->pieces;
    DL_DELETE(queue->pieces, piece);
    return piece;
}

static void queued_piece_free(struct queued_piece *piece)
{
    buffer_free(&piece->bytes);
    free(piece);
}

static void filter_free(struct http_filter *filter)
{
    while (filter->queue && filter->queue->pieces)
        queued_piece_free(dequeue(filter->queue));
    free(filter->queue);
    free(filter);
}

static void exchange_free(struct exchange *exchange)
{
    for (size_t i = exchange->filter_count; i--;) {
        if (exchange->filters[i]->type->close)
            exchange->filters[i]->type->close(exchange->filters[i]);
    }
    for (size_t i = 0; i < exchange->filter_count; i++)
        filter_free(exchange->filters[i]);
    message_free(&exchange->request);
    message_free(&exchange->response);
    array_free(&exchange->logins);
    free(exchange->route.host);
    free(exchange);
}

void exchanges_sweep(struct broker_session *session)
{
    session = session_root(session);
    while (session->closed) {
        struct exchange *exchange = session->closed;
        DL_DELETE(session->closed, exchange);
        exchange_free(exchange);
    }
}

bool exchange_has_login(const struct exchange *exchange, const struct brokered *credential)
{
    array_each(login, &exchange->logins) {
        if (*login == credential)
            return true;
    }
    return false;
}

/* Steps to the filter's neighbour, and returns its handlers. NULL ends the chain. */
static const struct filter_handlers *step(struct http_filter **filter,
                                          enum flow_direction direction)
{
    struct exchange *exchange = (*filter)->exchange;
    size_t index = direction == FLOW_REQUEST ? (*filter)->index + 1 : (*filter)->index - 1;
    if (exchange->closed || index >= exchange->filter_count)
        return NULL;
    if (!index && exchange->is_abandoned) {
        retire(exchange);
        return NULL;
    }
    *filter = exchange->filters[index];
    return direction == FLOW_REQUEST ? &(*filter)->type->request : &(*filter)->type->response;
}

void filter_pass_head(struct http_filter *filter, enum flow_direction direction)
{
    const struct filter_handlers *handlers;
    while ((handlers = step(&filter, direction)) && !handlers->head)
        continue;
    if (!handlers)
        return;
    filter->exchange->responding |= filter->index == 0;
    handlers->head(filter);
}

static struct request_queue *queue_of(const struct http_filter *filter,
                                      enum flow_direction direction)
{
    return direction == FLOW_REQUEST ? filter->queue : NULL;
}

static void enqueue(struct request_queue *queue, struct data_piece piece)
{
    struct queued_piece *queued = xalloc(sizeof(*queued));
    queued->type = piece.type;
    buffer_add(&queued->bytes, piece.bytes.data, piece.bytes.len);
    DL_APPEND(queue->pieces, queued);
}

void filter_pass_data(struct http_filter *filter, enum flow_direction direction,
                      struct data_piece piece)
{
    const struct filter_handlers *handlers;
    while ((handlers = step(&filter, direction)) && !handlers->data && !queue_of(filter, direction))
        continue;
    if (handlers && queue_of(filter, direction))
        enqueue(filter->queue, piece);
    else if (handlers)
        handlers->data(filter, piece);
}

void filter_pass_end(struct http_filter *filter, enum flow_direction direction)
{
    const struct filter_handlers *handlers;
    while ((handlers = step(&filter, direction)) && !handlers->end && !queue_of(filter, direction))
        continue;
    if (handlers && queue_of(filter, direction))
        filter->queue->has_end = true;
    else if (handlers)
        handlers->end(filter);
}

void filter_wait(struct http_filter *filter)
{
    if (!filter->queue) {
        filter->queue = xalloc(sizeof(*filter->queue));
        exchange_pause(filter->exchange, FLOW_REQUEST);
    }
    filter->queue->waits = true;
}

void filter_proceed(struct http_filter *filter)
{
    const struct filter_handlers *own = &filter->type->request;
    struct request_queue *queue = filter->queue;
    for (queue->waits = false; queue->pieces && !queue->waits && !filter->exchange->closed;) {
        struct queued_piece *queued = dequeue(queue);
        struct data_piece piece = {queued->type, slice_of_buffer(&queued->bytes)};
        own->data ? own->data(filter, piece) : filter_pass_data(filter, FLOW_REQUEST, piece);
        queued_piece_free(queued);
    }
    if (queue->waits || filter->exchange->closed)
        return;
    bool has_end = queue->has_end;
    free(take_ptr(filter->queue));
    exchange_resume(filter->exchange, FLOW_REQUEST);
    if (has_end)
        own->end ? own->end(filter) : filter_pass_end(filter, FLOW_REQUEST);
}

static void tell_source(struct exchange *exchange, enum flow_direction direction, bool paused)
{
    struct http_filter *source =
        exchange->filters[direction == FLOW_REQUEST ? 0 : exchange->filter_count - 1];
    bool is_gone = exchange->closed || (exchange->is_abandoned && !source->index);
    if (!is_gone && source->type->pause)
        source->type->pause(source, paused);
}

void exchange_pause(struct exchange *exchange, enum flow_direction direction)
{
    if (!exchange->pauses[direction]++)
        tell_source(exchange, direction, true);
}

void exchange_resume(struct exchange *exchange, enum flow_direction direction)
{
    if (!--exchange->pauses[direction])
        tell_source(exchange, direction, false);
    for (size_t i = 0; direction == FLOW_RESPONSE && i < exchange->filter_count; i++) {
        if (!exchange->closed && exchange->filters[i]->type->client_ready)
            exchange->filters[i]->type->client_ready(exchange->filters[i]);
    }
}
