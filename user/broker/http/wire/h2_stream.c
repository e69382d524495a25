/* What a stream sends, and its flow control. */
#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

#include "broker/http/wire/h2.h"

/* A stalled stream can hold a window's worth. A client is near, and needs little. */
#define CLIENT_WINDOW ((size_t)128 << 10)
/* A destination may be far away, so the window of a long response grows. */
#define UPSTREAM_WINDOW ((size_t)256 << 10)
#define WINDOW_MAX ((size_t)4 << 20)
#define WINDOW_GROWTH_MAX ((size_t)32 << 20)

/* A request's four pseudo-headers, and Content-Length. */
#define EXTRA_FIELDS 5

struct h2_fields {
    nghttp2_nv *items;
    size_t count;
};

static struct h2_stream *stream_of(struct carrier *carrier)
{
    return container_of(carrier, struct h2_stream, carrier);
}

size_t h2_first_window(const struct h2_role *role)
{
    return role->is_server ? CLIENT_WINDOW : UPSTREAM_WINDOW;
}

static void grow_window(struct h2_stream *stream)
{
    struct h2_connection *connection = stream->connection;
    size_t *growth = &connection->transport->all->window_growth;
    if (connection->role->is_server || stream->consumed < stream->window ||
        stream->window >= WINDOW_MAX || *growth + stream->window > WINDOW_GROWTH_MAX)
        return;
    *growth += stream->window;
    stream->window *= 2;
    stream->consumed = 0;
    nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, stream->id,
                                          (int32_t)stream->window);
}

static void consume(struct h2_stream *stream)
{
    if (!stream->unconsumed || chain_end_is_paused(stream->carrier.end))
        return;
    nghttp2_session_consume_stream(stream->connection->session, stream->id, stream->unconsumed);
    stream->consumed += stream->unconsumed;
    stream->unconsumed = 0;
    grow_window(stream);
    transport_wake(stream->connection->transport);
}

void h2_stream_receive(struct h2_stream *stream, struct slice bytes)
{
    stream->unconsumed += bytes.len;
    if (stream->carrier.end)
        chain_end_receive_data(stream->carrier.end, (struct data_piece){.bytes = bytes});
    consume(stream);
}

static struct h2_fields fields_reserve(const struct http_fields *fields)
{
    return (struct h2_fields){xrealloc(NULL, fields->count + EXTRA_FIELDS, sizeof(nghttp2_nv)), 0};
}

static void fields_release(struct h2_fields *list)
{
    free(list->items);
}

/* nghttp2 copies both, and puts the name in lower case. */
static void add_field(struct h2_fields *list, const char *name, const char *value)
{
    list->items[list->count++] = (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name),
                                              strlen(value), NGHTTP2_NV_FLAG_NONE};
}

static void add_fields(struct h2_fields *list, const struct http_fields *fields)
{
    array_each(field, fields)
        add_field(list, field->name, field->value);
}

static int submit_trailers(struct h2_stream *stream)
{
    _cleanup_(fields_release) struct h2_fields list = fields_reserve(&stream->trailers);
    add_fields(&list, &stream->trailers);
    return nghttp2_submit_trailer(stream->connection->session, stream->id, list.items, list.count);
}

/* Says how long the next DATA frame is. h2_stream_write() supplies its bytes. */
static ssize_t plan_frame(_unused_ nghttp2_session *session, _unused_ int32_t id,
                          _unused_ uint8_t *buffer, size_t room, uint32_t *flags,
                          nghttp2_data_source *source, _unused_ void *context)
{
    struct h2_stream *stream = source->ptr;
    size_t len = MIN(room, stream->output.len);
    if (!len && !stream->output_ends)
        return stream->output_fails ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (len == stream->output.len && stream->output_ends) {
        *flags |= NGHTTP2_DATA_FLAG_EOF;
        if (stream->trailers.count) {
            *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
            if (submit_trailers(stream))
                return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        }
    }
    return (ssize_t)len;
}

void h2_stream_write(struct h2_stream *stream, size_t len)
{
    byte_queue_move(&stream->connection->transport->output, &stream->output, len);
    if (stream->carrier.end)
        chain_end_set_backlog(stream->carrier.end, stream->output.len);
}

/* gRPC's clients take a status from the head only if that ends the stream. */
static bool is_grpc_status(const struct http_message *message)
{
    return message->status && fields_get(&message->headers, "grpc-status");
}

static void submit_head(struct h2_stream *stream, const struct http_message *message, bool has_more)
{
    struct h2_connection *connection = stream->connection;
    const struct chain_end *end = stream->carrier.end;
    _cleanup_(fields_release) struct h2_fields list = fields_reserve(&message->headers);
    char status[12], length[24];
    if (connection->role->is_server) {
        snprintf(status, sizeof(status), "%d", message->status);
        add_field(&list, ":status", status);
    } else {
        add_field(&list, ":method", message->method);
        add_field(&list, ":scheme", end->filter.exchange->route.tls ? "https" : "http");
        add_field(&list, ":authority", message->authority);
        add_field(&list, ":path", message->target);
    }
    add_fields(&list, &message->headers);
    int64_t stated = chain_end_stated_length(end, message);
    if (stated != LENGTH_UNKNOWN && !is_grpc_status(message)) {
        snprintf(length, sizeof(length), "%" PRId64, stated);
        add_field(&list, "content-length", length);
    }

    const nghttp2_data_provider provider = {.source.ptr = stream, .read_callback = plan_frame};
    const nghttp2_data_provider *body = has_more ? &provider : NULL;
    int result =
        connection->role->is_server
            ? nghttp2_submit_response(connection->session, stream->id, list.items, list.count, body)
            : nghttp2_submit_request(connection->session, NULL, list.items, list.count, body,
                                     stream);
    if (result > 0)
        stream->id = result;
    connection->is_broken |= result < 0;
    stream->holds_head = false;
    stream->has_body = has_more;
    transport_wake(connection->transport);
}

static void resume_output(struct h2_stream *stream)
{
    nghttp2_session_resume_data(stream->connection->session, stream->id);
    transport_wake(stream->connection->transport);
}

static void send_head(struct carrier *carrier, const struct http_message *message)
{
    struct h2_stream *stream = stream_of(carrier);
    const struct chain_end *end = carrier->end;
    stream->holds_head =
        !end->sends_body || !end->owed || (end->owed == LENGTH_UNKNOWN && is_grpc_status(message));
    if (!stream->holds_head)
        submit_head(stream, message, true);
}

static void send_data(struct carrier *carrier, struct data_piece piece)
{
    struct h2_stream *stream = stream_of(carrier);
    if (stream->holds_head)
        submit_head(stream, &carrier->end->filter.exchange->response, true);
    byte_queue_add(&stream->output, piece.bytes);
    chain_end_set_backlog(carrier->end, stream->output.len);
    resume_output(stream);
}

static void send_end(struct carrier *carrier, const struct http_message *message)
{
    struct h2_stream *stream = stream_of(carrier);
    array_each(field, &message->trailers)
        fields_add(&stream->trailers, slice_of(field->name), slice_of(field->value));
    stream->output_ends = true;
    if (stream->holds_head)
        submit_head(stream, message, stream->trailers.count);
    else
        resume_output(stream);
}

static void pause_input(struct carrier *carrier)
{
    consume(stream_of(carrier));
}

static void reset(struct h2_stream *stream, uint32_t code)
{
    stream->output_fails = true;
    stream->output_ends = false;
    nghttp2_submit_rst_stream(stream->connection->session, NGHTTP2_FLAG_NONE, stream->id, code);
}

/* A client gets what came before the failure, unless it is not reading. */
static void break_response(struct h2_stream *stream)
{
    nghttp2_session *session = stream->connection->session;
    stream->output_fails = true;
    if (!stream->has_body ||
        nghttp2_session_get_stream_remote_window_size(session, stream->id) <= 0)
        reset(stream, NGHTTP2_INTERNAL_ERROR);
    else
        resume_output(stream);
}

static void release(struct carrier *carrier, const struct chain_end *end,
                    _unused_ const struct refusal *cause)
{
    struct h2_stream *stream = stream_of(carrier);
    struct h2_connection *connection = stream->connection;
    connection->attached_count--;
    transport_wake(connection->transport);
    if (!stream->id) {
        h2_stream_close(stream, H2_RESET);
    } else if (connection->role->is_server) {
        /*
         * After an early answer the rest of the request is read and dropped. HTTP/2 allows a reset
         * with NO_ERROR instead, but curl 7.88 then discards the answer.
         */
        if (!end->sent_end)
            break_response(stream);
        consume(stream);
    } else if (!end->received_end ||
               nghttp2_session_get_stream_local_close(connection->session, stream->id) != 1) {
        reset(stream, NGHTTP2_CANCEL);
    }
}

struct h2_stream *h2_stream_new(struct h2_connection *connection)
{
    static const struct carrier_type type = {send_head, send_data, send_end, pause_input, release};

    struct h2_stream *stream = xalloc(sizeof(*stream));
    stream->carrier.type = &type;
    stream->connection = connection;
    stream->window = h2_first_window(connection->role);
    head_reader_reset(&stream->reader, connection->role->is_server);
    DL_APPEND(connection->streams, stream);
    connection->stream_count++;
    return stream;
}

void h2_stream_attach(struct h2_stream *stream, struct chain_end *end)
{
    stream->connection->attached_count++;
    stream->connection->transport->idle_limit = 0;
    chain_end_attach(end, &stream->carrier);
}

void h2_stream_close(struct h2_stream *stream, enum h2_loss loss)
{
    struct h2_connection *connection = stream->connection;
    struct chain_end *end = carrier_detach(&stream->carrier);
    if (!connection->role->is_server && !stream->head_has_left)
        loss = H2_REFUSED;
    DL_DELETE(connection->streams, stream);
    connection->stream_count--;
    connection->transport->all->window_growth -= stream->window - h2_first_window(connection->role);
    head_reader_free(&stream->reader);
    buffer_free(&stream->cookies);
    byte_queue_free(&stream->output);
    fields_free(&stream->trailers);
    free(stream);
    if (end) {
        connection->attached_count--;
        connection->role->lose(connection, end, loss);
    }
}
