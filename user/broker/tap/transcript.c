#include "broker/tap/transcript.h"

#include <endian.h>

#define METHOD_LEN_MAX 16
/* RFC 6455, section 5.2. */
#define FRAME_FINAL 0x80
#define FRAME_MASKED 0x80
#define FRAME_LENGTH_16 126
#define FRAME_LENGTH_64 127

bool transcript_is_one_part(const struct exchange *exchange)
{
    return exchange->request.is_whole && !exchange->request.trailers.count;
}

static void add_field(struct buffer *out, const char *name, const char *value)
{
    size_t name_len = strlen(name), value_len = strlen(value);
    char *at = buffer_extend(out, name_len + value_len + strlen(":\r\n"));
    at = mempcpy(at, name, name_len);
    *at++ = ':';
    at = mempcpy(at, value, value_len);
    *at++ = '\r';
    *at = '\n';
}

static void add_fields(struct buffer *out, const struct http_fields *fields)
{
    array_each(field, fields)
        add_field(out, field->name, field->value);
}

static void add_chunk_size(struct buffer *out, size_t size, bool follows_data)
{
    buffer_format(out, "%s%zx\r\n", follows_data ? "\r\n" : "", size);
}

void transcript_add_head(struct buffer *out, const struct exchange *exchange)
{
    const struct http_message *request = &exchange->request;
    if (exchange->kind == EXCHANGE_RELAY || !request->method || !request->target)
        return;
    /* The parser would not take a method such as M-SEARCH for the start of a request. */
    struct slice method = slice_of(request->method);
    bool is_usual = method.len && method.len <= METHOD_LEN_MAX && slice_has_only(method, UPPER);
    buffer_add_text(out, is_usual ? request->method : "OTHER");
    buffer_add_char(out, ' ');
    buffer_add_text(out, request->target);
    buffer_add_text(out, " HTTP/1.1\r\n");
    add_field(out, "host", request->authority ?: exchange->route.host);
    if (!is_usual)
        add_field(out, "method", request->method);
    add_fields(out, &request->headers);

    bool is_one_part = transcript_is_one_part(exchange);
    if (exchange->kind == EXCHANGE_WEBSOCKET)
        add_field(out, "upgrade", "websocket");
    else if (!is_one_part)
        add_field(out, "transfer-encoding", "chunked");
    else if (request->body.len)
        buffer_format(out, "content-length:%zu\r\n", request->body.len);
    buffer_add_text(out, "\r\n");
    if (!is_one_part && request->body.len)
        add_chunk_size(out, request->body.len, false);
}

/* A client's frames must be masked. A key of zeros leaves the payload as it is. */
static void add_frame_header(struct buffer *out, struct data_piece piece)
{
    static const uint8_t opcodes[] = {
        [PIECE_BYTES] = 2, [PIECE_TEXT] = 1,  [PIECE_BINARY] = 2,
        [PIECE_PING] = 9,  [PIECE_PONG] = 10, [PIECE_CLOSE] = 8,
    };
    static const uint8_t key[4];
    size_t len = piece.bytes.len;
    buffer_add_char(out, (char)(FRAME_FINAL | opcodes[piece.type]));
    if (len < FRAME_LENGTH_16) {
        buffer_add_char(out, (char)(FRAME_MASKED | len));
    } else if (len <= UINT16_MAX) {
        buffer_add_char(out, (char)(FRAME_MASKED | FRAME_LENGTH_16));
        buffer_add(out, &(uint16_t){htobe16(len)}, sizeof(uint16_t));
    } else {
        buffer_add_char(out, (char)(FRAME_MASKED | FRAME_LENGTH_64));
        buffer_add(out, &(uint64_t){htobe64(len)}, sizeof(uint64_t));
    }
    buffer_add(out, key, sizeof(key));
}

void transcript_add_piece(struct buffer *out, const struct exchange *exchange,
                          struct data_piece piece, bool follows_data)
{
    if (exchange->kind == EXCHANGE_WEBSOCKET)
        add_frame_header(out, piece);
    else if (exchange->kind == EXCHANGE_HTTP)
        add_chunk_size(out, piece.bytes.len, follows_data);
}

void transcript_add_end(struct buffer *out, const struct exchange *exchange, bool follows_data)
{
    if (exchange->kind != EXCHANGE_HTTP)
        return;
    add_chunk_size(out, 0, follows_data);
    add_fields(out, &exchange->request.trailers);
    buffer_add_text(out, "\r\n");
}
