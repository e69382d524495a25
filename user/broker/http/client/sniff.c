#include "broker/http/client/sniff.h"

#include <llhttp.h>
#include <nghttp2/nghttp2.h>

#include "broker/http/io/bounds.h"

/* A handshake record, and the major version of every TLS. */
#define TLS_START "\x16\x03"

static const char *const methods[] = {
#define METHOD_AND_SPACE(number, name, text) #text " ",
    HTTP_METHOD_MAP(METHOD_AND_SPACE)
#undef METHOD_AND_SPACE
};

/* Whether the bytes start with the text, or could once more have come. */
static bool may_start(struct slice bytes, const char *text)
{
    return !bytes.len || !memcmp(bytes.data, text, MIN(bytes.len, strlen(text)));
}

static enum client_protocol sniff_request_line(struct slice bytes)
{
    struct slice line = slice_take_line(&bytes);
    if (slice_find(line, " HTTP/") || slice_find(line, "\tHTTP/"))
        return CLIENT_HTTP1;
    bool is_whole = line.len && line.data[line.len - 1] == '\n';
    for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
        if (!may_start(line, methods[i]))
            continue;
        /* Redis and others also have a GET, but not of a path. */
        if (slice_starts(slice_from(line, strlen(methods[i])), "/"))
            return CLIENT_HTTP1;
        if (!is_whole)
            return CLIENT_UNDECIDED;
    }
    return CLIENT_OTHER;
}

enum client_protocol sniff_protocol(struct slice first)
{
    if (may_start(first, TLS_START))
        return first.len >= strlen(TLS_START) ? CLIENT_TLS : CLIENT_UNDECIDED;
    if (may_start(first, NGHTTP2_CLIENT_MAGIC))
        return first.len >= NGHTTP2_CLIENT_MAGIC_LEN ? CLIENT_HTTP2 : CLIENT_UNDECIDED;
    /* Servers skip empty lines before a request. */
    enum client_protocol protocol =
        sniff_request_line(slice_from(first, slice_span(first, "\r\n")));
    return protocol == CLIENT_UNDECIDED && first.len > HEAD_SIZE_MAX ? CLIENT_HTTP1 : protocol;
}
