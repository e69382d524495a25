/* Feeds nghttp2 from a transport, and turns its callbacks into messages. */
#include <errno.h>

#include "broker/http/wire/h2.h"

#define FRAME_HEADER_SIZE 9
/* Streams bound the memory. The connection's window only must not hold them up. */
#define CONNECTION_WINDOW (1 << 30)

static struct h2_stream *find_stream(nghttp2_session *session, int32_t id)
{
    return nghttp2_session_get_stream_user_data(session, id);
}

static int on_head_begin(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
        struct h2_stream *stream = h2_stream_new(context);
        stream->id = frame->hd.stream_id;
        nghttp2_session_set_stream_user_data(session, stream->id, stream);
    }
    return 0;
}

/* nghttp2 has checked that each is known, comes once, and has a valid value. */
static void add_pseudo_header(struct head_reader *reader, struct slice name, struct slice value)
{
    struct http_message *message = &reader->message;
    reader->size += value.len;
    if (reader->size > HEAD_SIZE_MAX)
        head_reader_fail(reader, &head_too_large);
    else if (slice_is(name, ":status"))
        message->status = (int)strtol(value.data, NULL, 10);
    else if (slice_is(name, ":method"))
        message_text_replace(&message->method, value);
    else if (slice_is(name, ":path"))
        message_text_replace(&message->target, value);
    else if (slice_is(name, ":authority"))
        message_text_replace(&message->authority, value);
}

/* HTTP/2 may split Cookie into many fields, and HTTP/1 allows only one. */
static void add_cookie(struct h2_stream *stream, struct slice value)
{
    if (stream->cookies.len > HEAD_SIZE_MAX)
        return;
    if (stream->cookies.len)
        buffer_add_text(&stream->cookies, "; ");
    buffer_add(&stream->cookies, value.data, value.len);
}

static int on_field(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_bytes,
                    size_t name_len, const uint8_t *value_bytes, size_t value_len,
                    _unused_ uint8_t flags, _unused_ void *context)
{
    struct h2_stream *stream = find_stream(session, frame->hd.stream_id);
    struct slice name = {(const char *)name_bytes, name_len};
    struct slice value = {(const char *)value_bytes, value_len};
    if (!stream)
        return 0;
    if (name.data[0] == ':')
        add_pseudo_header(&stream->reader, name, value);
    else if (stream->reader.is_request && !stream->reader.in_trailers && slice_is(name, "cookie"))
        add_cookie(stream, value);
    else
        head_reader_add(&stream->reader, name, value);
    return 0;
}

/* Without this callback, some versions of nghttp2 drop such a field and go on. */
static int on_invalid_field(_unused_ nghttp2_session *session, _unused_ const nghttp2_frame *frame,
                            _unused_ const uint8_t *name, _unused_ size_t name_len,
                            _unused_ const uint8_t *value, _unused_ size_t value_len,
                            _unused_ uint8_t flags, _unused_ void *context)
{
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static void finish_head(struct h2_stream *stream, bool ends_stream)
{
    struct head_reader *reader = &stream->reader;
    if (!reader->is_request && reader->message.status / 100 == 1) {
        head_reader_reset(reader, false);
        return;
    }
    static const struct refusal bad_status = {502, "bad_response", "The status is invalid.", 0};
    if (!reader->is_request && reader->message.status < 100)
        head_reader_fail(reader, &bad_status);
    if (stream->cookies.len)
        head_reader_add(reader, slice_of("cookie"), slice_of_buffer(&stream->cookies));
    buffer_free(&stream->cookies);
    head_reader_finish(reader);
    reader->ends_with_head = ends_stream;
    stream->connection->role->head(stream);
}

static void finish_message(struct h2_stream *stream)
{
    struct chain_end *end = stream->carrier.end;
    if (!stream->reader.fault)
        chain_end_receive_end(end, &stream->reader.message.trailers);
    else if (chain_end_is_client(end))
        exchange_refuse(end->filter.exchange, stream->reader.fault);
    else
        stream->connection->role->head(stream);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct h2_connection *connection = context;
    connection->retires |= frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.last_stream_id;
    struct h2_stream *stream = find_stream(session, frame->hd.stream_id);
    if (!stream || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    bool ends_stream = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    if (frame->hd.type == NGHTTP2_HEADERS && !stream->reader.in_trailers)
        finish_head(stream, ends_stream);
    if (ends_stream && stream->carrier.end)
        finish_message(stream);
    return 0;
}

static int on_data(nghttp2_session *session, _unused_ uint8_t flags, int32_t id,
                   const uint8_t *data, size_t len, _unused_ void *context)
{
    struct h2_stream *stream = find_stream(session, id);
    nghttp2_session_consume_connection(session, len);
    if (stream)
        h2_stream_receive(stream, (struct slice){(const char *)data, len});
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t code,
                           _unused_ void *context)
{
    struct h2_stream *stream = find_stream(session, id);
    if (stream)
        h2_stream_close(stream, code == NGHTTP2_REFUSED_STREAM   ? H2_REFUSED
                                : code == NGHTTP2_PROTOCOL_ERROR ? H2_MALFORMED
                                                                 : H2_RESET);
    return 0;
}

static int write_data_frame(_unused_ nghttp2_session *session, _unused_ nghttp2_frame *frame,
                            const uint8_t *header, size_t len, nghttp2_data_source *source,
                            void *context)
{
    struct peer_transport *transport = ((struct h2_connection *)context)->transport;
    byte_queue_add(&transport->output, (struct slice){(const char *)header, FRAME_HEADER_SIZE});
    h2_stream_write(source->ptr, len);
    return transport->output.len >= READ_SIZE ? NGHTTP2_ERR_PAUSE : 0;
}

static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame,
                         _unused_ void *context)
{
    struct h2_stream *stream = find_stream(session, frame->hd.stream_id);
    if (stream && frame->hd.type == NGHTTP2_HEADERS)
        stream->head_has_left = true;
    return 0;
}

static void close_connection(struct h2_connection *connection, enum transport_ending ending)
{
    connection->is_broken = true;
    while (connection->streams)
        h2_stream_close(connection->streams, H2_DISCONNECTED);
    nghttp2_session_del(connection->session);
    transport_close(&connection->transport, ending);
    connection->role->free(connection);
}

static size_t receive(struct peer_transport *transport, struct slice bytes)
{
    struct h2_connection *connection = transport->owner;
    if (!connection->is_broken &&
        nghttp2_session_mem_recv(connection->session, (const uint8_t *)bytes.data, bytes.len) < 0)
        connection->is_broken = true;
    return bytes.len;
}

static void queue_frames(struct h2_connection *connection)
{
    struct peer_transport *transport = connection->transport;
    while (!connection->is_broken && !transport_is_full(transport)) {
        const uint8_t *frame;
        ssize_t len = nghttp2_session_mem_send(connection->session, &frame);
        connection->is_broken |= len < 0;
        if (len <= 0)
            return;
        byte_queue_add(&transport->output, (struct slice){(const char *)frame, len});
    }
}

static void advance(struct peer_transport *transport)
{
    struct h2_connection *connection = transport->owner;
    nghttp2_session *session = connection->session;
    if (!transport->at_end)
        queue_frames(connection);
    if (connection->is_broken || transport->at_end ||
        (!nghttp2_session_want_read(session) && !nghttp2_session_want_write(session))) {
        close_connection(connection, ENDING_CLEAN);
        return;
    }
    uint64_t idle_limit = connection->role->is_server ? CLIENT_IDLE_S : HTTP2_IDLE_S;
    transport->idle_limit = connection->attached_count ? 0 : idle_limit;
    if (connection->role->settle)
        connection->role->settle(connection);
}

static void fail(struct peer_transport *transport, int err)
{
    struct h2_connection *connection = transport->owner;
    bool is_idle = err == -ETIMEDOUT && !connection->stream_count && !transport->output.len;
    if (is_idle && !nghttp2_session_terminate_session(connection->session, NGHTTP2_NO_ERROR))
        queue_frames(connection);
    close_connection(connection, is_idle ? ENDING_CLEAN : ENDING_ABORT);
}

static void require_success(int err)
{
    /* With valid arguments, nghttp2 can only run out of memory. */
    if (err)
        require_memory(NULL);
}

static nghttp2_session_callbacks *callbacks_new(void)
{
    nghttp2_session_callbacks *callbacks;
    require_success(nghttp2_session_callbacks_new(&callbacks));
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_head_begin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_field);
    nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, on_invalid_field);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, write_data_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    return callbacks;
}

static nghttp2_option *options_new(void)
{
    nghttp2_option *options;
    require_success(nghttp2_option_new(&options));
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, 2 * HEAD_SIZE_MAX);
    /* Servers do send values with spaces around them. The head's reader trims those. */
    nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
    return options;
}

static void submit_settings(struct h2_connection *connection)
{
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, H2_STREAMS_MAX},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, h2_first_window(connection->role)},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HEAD_SIZE_MAX},
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
    };
    /* Only a client speaks of pushes. */
    size_t count = ARRAY_SIZE(settings) - connection->role->is_server;
    require_success(nghttp2_submit_settings(connection->session, 0, settings, count));
    require_success(
        nghttp2_session_set_local_window_size(connection->session, 0, 0, CONNECTION_WINDOW));
}

void h2_connection_start(struct h2_connection *connection, const struct h2_role *role,
                         struct peer_transport *transport)
{
    static const struct transport_handlers handlers = {receive, advance, fail};

    *connection = (struct h2_connection){.role = role, .transport = transport};
    nghttp2_session_callbacks *callbacks = callbacks_new();
    nghttp2_option *options = options_new();
    require_success((role->is_server ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
        &connection->session, callbacks, connection, options));
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    submit_settings(connection);
    transport_hand_over(transport, &handlers, connection);
}
