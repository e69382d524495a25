#include "broker/http/wire/h1_writer.h"

/* A reason means nothing, but clients show it to their users. */
static const char *const reasons[] = {
    [101] = "Switching Protocols",
    [200] = "OK",
    [201] = "Created",
    [202] = "Accepted",
    [204] = "No Content",
    [206] = "Partial Content",
    [301] = "Moved Permanently",
    [302] = "Found",
    [303] = "See Other",
    [304] = "Not Modified",
    [307] = "Temporary Redirect",
    [308] = "Permanent Redirect",
    [400] = "Bad Request",
    [401] = "Unauthorized",
    [403] = "Forbidden",
    [404] = "Not Found",
    [405] = "Method Not Allowed",
    [407] = "Proxy Authentication Required",
    [408] = "Request Timeout",
    [409] = "Conflict",
    [410] = "Gone",
    [412] = "Precondition Failed",
    [413] = "Content Too Large",
    [415] = "Unsupported Media Type",
    [416] = "Range Not Satisfiable",
    [421] = "Misdirected Request",
    [422] = "Unprocessable Content",
    [429] = "Too Many Requests",
    [431] = "Request Header Fields Too Large",
    [500] = "Internal Server Error",
    [501] = "Not Implemented",
    [502] = "Bad Gateway",
    [503] = "Service Unavailable",
    [504] = "Gateway Timeout",
};

static void write_number(struct byte_queue *out, uint64_t number, unsigned base)
{
    char digits[20], *first = digits + sizeof(digits);
    do
        *--first = HEX_DIGITS[number % base];
    while (number /= base);
    byte_queue_add(out, slice_between(first, digits + sizeof(digits)));
}

static void write_field(struct byte_queue *out, const char *name, const char *value)
{
    byte_queue_add_text(out, name);
    byte_queue_add_text(out, ": ");
    byte_queue_add_text(out, value);
    byte_queue_add_text(out, "\r\n");
}

static void write_fields(struct byte_queue *out, const struct http_fields *fields)
{
    array_each(field, fields)
        write_field(out, field->name, field->value);
}

static void end_head(struct byte_queue *out, const struct h1_framing *framing)
{
    if (framing->is_chunked) {
        byte_queue_add_text(out, "Transfer-Encoding: chunked\r\n");
    } else if (framing->length != LENGTH_UNKNOWN) {
        byte_queue_add_text(out, "Content-Length: ");
        write_number(out, framing->length, 10);
        byte_queue_add_text(out, "\r\n");
    }
    if (framing->upgrades)
        byte_queue_add_text(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (framing->connection)
        write_field(out, "Connection", framing->connection);
    byte_queue_add_text(out, "\r\n");
}

bool h1_needs_chunks(const struct http_message *message)
{
    if (message->is_whole)
        return message->trailers.count;
    return message->length == LENGTH_UNKNOWN || fields_get(&message->headers, "trailer");
}

void h1_write_request(struct byte_queue *out, const struct http_message *request,
                      const struct h1_framing *framing, const char *proxy_login)
{
    byte_queue_add_text(out, request->method);
    byte_queue_add_text(out, " ");
    if (proxy_login) {
        byte_queue_add_text(out, "http://");
        byte_queue_add_text(out, request->authority);
    }
    if (!proxy_login || *request->target == '/')
        byte_queue_add_text(out, request->target);
    byte_queue_add_text(out, " HTTP/1.1\r\n");
    write_field(out, "Host", request->authority);
    if (proxy_login && *proxy_login)
        write_field(out, "Proxy-Authorization", proxy_login);
    write_fields(out, &request->headers);
    end_head(out, framing);
}

void h1_write_response(struct byte_queue *out, const struct http_message *response,
                       const struct h1_framing *framing)
{
    size_t status = response->status;
    byte_queue_add_text(out, "HTTP/1.1 ");
    write_number(out, status, 10);
    byte_queue_add_text(out, " ");
    if (status < ARRAY_SIZE(reasons) && reasons[status])
        byte_queue_add_text(out, reasons[status]);
    byte_queue_add_text(out, "\r\n");
    write_fields(out, &response->headers);
    end_head(out, framing);
}

void h1_write_data(struct byte_queue *out, struct slice bytes, bool is_chunked)
{
    if (is_chunked) {
        write_number(out, bytes.len, 16);
        byte_queue_add_text(out, "\r\n");
    }
    byte_queue_add(out, bytes);
    if (is_chunked)
        byte_queue_add_text(out, "\r\n");
}

void h1_write_last_chunk(struct byte_queue *out, const struct http_fields *trailers)
{
    byte_queue_add_text(out, "0\r\n");
    write_fields(out, trailers);
    byte_queue_add_text(out, "\r\n");
}
