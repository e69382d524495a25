/* Follows HTTP/1 requests, and whatever else a connection carries that is not HTTP/2. */
#pragma once

#include "protocols/http/body.h"
#include "protocols/http/chunks.h"
#include "protocols/http/websocket.h"
#include "protocols/non_http/non_http.h"

enum http1_state {
    HTTP1_START, /* of a connection or a tunnel, where another protocol may begin */
    HTTP1_IDLE,  /* between requests, or not HTTP at all */
    HTTP1_HEAD,
    HTTP1_BODY,
    HTTP1_CHUNKS,
    HTTP1_OUT_OF_SYNC, /* in a request whose end is unknown */
    HTTP1_WEBSOCKET,
    HTTP1_PREFACE, /* the rest is HTTP/2 */
};

/* Zeroed, it is at the start of a connection. */
struct http1 {
    enum http1_state state;
    struct stream_payload raw;
    struct non_http non_http;

    struct buffer head;
    struct head_progress progress;
    bool has_line; /* the head starts with a whole request line */

    struct http_body *body;
    uint64_t left; /* of a body that is not chunked */
    struct chunks chunks;
    char last[3]; /* while out of sync: the latest bytes */

    struct websocket *websocket; /* that the last head asked for */
};

/* Consumes bytes until they end, or HTTP/2 begins. */
void http1_feed(struct http1 *http, struct slice *bytes, struct part_sink *sink);
void http1_skip(struct http1 *http, uint64_t len, struct part_sink *sink);
void http1_flush(struct http1 *http, struct part_sink *sink);
void http1_end(struct http1 *http, struct part_sink *sink);
bool http1_is_waiting(const struct http1 *http);
void http1_free(struct http1 *http);
