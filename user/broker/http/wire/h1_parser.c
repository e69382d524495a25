/*
 * llhttp gets a head, or trailers, only when all of it has come. Its lines can then be checked
 * first, and no field is split between two calls.
 */
#include "broker/http/wire/h1_parser.h"

#include "broker/http/io/bounds.h"

static const struct refusal malformed = {400, "bad_request", "The request is not valid HTTP/1.1.",
                                         0};
static const struct refusal bare_line_feed = {
    400, "bad_request", "A line of the request ends without a carriage return.", 0};
static const struct refusal folded = {400, "bad_request",
                                      "The request has a header that is folded over two lines.", 0};
static const struct refusal bad_framing = {
    400, "bad_request",
    "The request's Content-Length, Transfer-Encoding or chunks are invalid, or disagree.", 0};

static int on_url(llhttp_t *llhttp, const char *at, size_t len)
{
    struct h1_parser *parser = llhttp->data;
    struct http_message *request = &parser->reader.message;
    if (!request->method)
        request->method = xstrdup(llhttp_method_name(llhttp->method));
    message_text_replace(&request->target, (struct slice){at, len});
    return 0;
}

static int on_name(llhttp_t *llhttp, const char *at, size_t len)
{
    struct h1_parser *parser = llhttp->data;
    parser->name = (struct slice){at, len};
    parser->value = slice_of("");
    return 0;
}

static int on_value(llhttp_t *llhttp, const char *at, size_t len)
{
    struct h1_parser *parser = llhttp->data;
    parser->value = (struct slice){at, len};
    return 0;
}

static int on_field_complete(llhttp_t *llhttp)
{
    struct h1_parser *parser = llhttp->data;
    /* Some versions of llhttp allow spaces after the names that they know. */
    if (!parser->name.len || parser->name.data[parser->name.len - 1] == ' ')
        return -1;
    head_reader_add(&parser->reader, parser->name, parser->value);
    return 0;
}

static int on_head_complete(llhttp_t *llhttp)
{
    struct h1_parser *parser = llhttp->data;
    const struct chain_end *end = parser->carrier->end;
    int status = parser->reader.message.status = llhttp->status_code;
    bool skips_body = !parser->reader.is_request &&
                      (!end || !response_has_body(&end->filter.exchange->request, status));
    if (skips_body)
        llhttp->flags |= F_SKIPBODY;
    parser->stage = H1_IN_BODY;
    parser->is_old = !llhttp->http_minor;
    parser->keeps_alive = llhttp_should_keep_alive(llhttp);
    parser->upgrades = llhttp->upgrade;
    /* The caller decides whether the protocol changes. */
    llhttp->upgrade = 0;
    head_reader_finish(&parser->reader);
    if (parser->is_old && parser->reader.is_chunked)
        head_reader_fail(&parser->reader, &bad_framing);
    return llhttp->http_major == 1 ? skips_body : -1;
}

static int on_body(llhttp_t *llhttp, const char *at, size_t len)
{
    struct h1_parser *parser = llhttp->data;
    if (parser->carrier->end)
        chain_end_receive_data(parser->carrier->end, (struct data_piece){.bytes = {at, len}});
    return 0;
}

static int on_chunk_size(llhttp_t *llhttp)
{
    struct h1_parser *parser = llhttp->data;
    if (llhttp->content_length)
        return 0;
    parser->stage = H1_IN_TRAILERS;
    return HPE_PAUSED;
}

static int on_message_complete(llhttp_t *llhttp)
{
    struct h1_parser *parser = llhttp->data;
    parser->stage = H1_COMPLETE;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_url,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_header_value_complete = on_field_complete,
    .on_headers_complete = on_head_complete,
    .on_body = on_body,
    .on_chunk_header = on_chunk_size,
    .on_message_complete = on_message_complete,
};

static const struct refusal *fault_of(llhttp_errno_t error)
{
    switch (error) {
    case HPE_UNEXPECTED_CONTENT_LENGTH:
    case HPE_INVALID_CONTENT_LENGTH:
    case HPE_INVALID_CHUNK_SIZE:
    case HPE_INVALID_TRANSFER_ENCODING:
        return &bad_framing;
    default:
        return &malformed;
    }
}

/* Returns how many of the bytes llhttp took. */
static size_t execute(struct h1_parser *parser, struct slice bytes)
{
    llhttp_errno_t error = llhttp_execute(&parser->llhttp, bytes.data, bytes.len);
    if (error == HPE_PAUSED) {
        size_t taken = llhttp_get_error_pos(&parser->llhttp) - bytes.data;
        llhttp_resume(&parser->llhttp);
        return taken;
    }
    if (error)
        head_reader_fail(&parser->reader, fault_of(error));
    return bytes.len;
}

/* Takes the lines up to and with the first empty one. Returns none if they have not all come. */
static struct slice take_lines(struct h1_parser *parser, struct slice *input)
{
    const struct refusal *fault = NULL;
    while (!fault) {
        struct slice rest = slice_from(*input, parser->checked);
        struct slice line = slice_take_line(&rest);
        if (parser->checked + line.len > HEAD_SIZE_MAX)
            fault = &head_too_large;
        else if (!line.len || line.data[line.len - 1] != '\n')
            return (struct slice){0};
        else if (line.len == 1 || line.data[line.len - 2] != '\r')
            fault = &bare_line_feed;
        else if (line.data[0] == ' ' || line.data[0] == '\t')
            fault = &folded;
        parser->checked += line.len;
        if (!fault && line.len == 2) {
            struct slice lines = slice_take(input, parser->checked);
            parser->checked = 0;
            return lines;
        }
    }
    head_reader_fail(&parser->reader, fault);
    return (struct slice){0};
}

/* llhttp also takes RTSP, and any number of spaces. */
static bool has_strict_request_line(const struct http_message *request, struct slice head)
{
    size_t version_at = strlen(request->method) + strlen(" ") + strlen(request->target);
    return slice_starts(slice_from(head, version_at), " HTTP/1.");
}

static void begin_message(struct h1_parser *parser, bool is_request)
{
    head_reader_reset(&parser->reader, is_request);
    llhttp_init(&parser->llhttp, is_request ? HTTP_REQUEST : HTTP_RESPONSE, &callbacks);
    parser->llhttp.data = parser;
}

/*
 * llhttp refuses the methods that it does not know, such as Vault's LIST. It treats all but two of
 * the others alike, so it is shown one of those. Returns the rest of the head.
 */
static struct slice take_method(struct h1_parser *parser, struct slice head)
{
    struct slice rest = head, method = slice_take(&rest, slice_span(head, UPPER "-_"));
    if (!method.len || !slice_starts(rest, " ") || slice_is_any(method, "CONNECT|PRI"))
        return head;
    message_text_replace(&parser->reader.message.method, method);
    execute(parser, slice_of("PUT"));
    return rest;
}

static enum h1_event parse_head(struct h1_parser *parser, struct slice *input)
{
    struct head_reader *reader = &parser->reader;
    if (reader->in_trailers)
        begin_message(parser, reader->is_request);
    /* Some clients send a line break after a body. */
    while (!parser->checked && slice_starts(*input, "\r\n"))
        *input = slice_from(*input, 2);

    struct slice head = take_lines(parser, input);
    if (!head.len)
        return H1_MORE;
    execute(parser, reader->is_request ? take_method(parser, head) : head);
    if (parser->stage == H1_IN_HEAD ||
        (reader->is_request && !has_strict_request_line(&reader->message, head)))
        head_reader_fail(reader, &malformed);
    return H1_HEAD;
}

static enum h1_event parse_rest(struct h1_parser *parser, struct slice *input)
{
    if (parser->stage == H1_IN_BODY && input->len)
        *input = slice_from(*input, execute(parser, *input));
    if (parser->stage == H1_IN_TRAILERS) {
        struct slice trailers = take_lines(parser, input);
        if (trailers.len && execute(parser, trailers) && parser->stage != H1_COMPLETE)
            head_reader_fail(&parser->reader, &malformed);
    }
    if (parser->stage != H1_COMPLETE || parser->reader.fault)
        return H1_MORE;
    parser->stage = H1_IN_HEAD;
    return H1_END;
}

enum h1_event h1_parse(struct h1_parser *parser, struct slice *input)
{
    enum h1_event event =
        parser->stage == H1_IN_HEAD ? parse_head(parser, input) : parse_rest(parser, input);
    return parser->reader.fault ? H1_BAD : event;
}

bool h1_parser_ends_at_close(const struct h1_parser *parser)
{
    return parser->stage == H1_IN_BODY && llhttp_message_needs_eof(&parser->llhttp);
}

void h1_parser_init(struct h1_parser *parser, struct carrier *carrier, bool reads_requests)
{
    *parser = (struct h1_parser){.carrier = carrier};
    begin_message(parser, reads_requests);
}

void h1_parser_free(struct h1_parser *parser)
{
    head_reader_free(&parser->reader);
}
