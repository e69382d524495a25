/*
 * Follows what a client sends on one connection, and says which part is which. It knows HTTP/1,
 * HTTP/2, WebSocket and the API of container engines (http/), and SOCKS (non_http/). All of them
 * reach the handler through parts/.
 */
#pragma once

#include "base/array.h"
#include "base/slice.h"
#include "facts/fact.h"
#include "protocols/content.h"

struct http_stream;
struct rules;

/* Strings are raw: they are untrusted, and may hold secrets. */
struct http_request {
    const char *method;
    const char *path;      /* without the query; "" for CONNECT */
    const char *host;      /* from Host or :authority, with any port; or NULL */
    const char *proxy_for; /* "host:port" from CONNECT, SOCKS or an absolute URL; or NULL */
    const char *signed_by; /* the key id of an AWS SigV4 signature, in a header or query; or NULL */
    bool has_key;          /* the head holds a credential where model providers expect their key */
    bool container_api;    /* it is for a container engine; proxy_for is then a registry */
};

/*
 * A piece of a request, with its framing, masking and compression undone. Every byte that the
 * sender is free to choose is in some part. Compressed bytes come both as sent and unpacked.
 */
struct http_part {
    enum place place;
    const char *name; /* of the header (in lower case), parameter or multipart field; or NULL */
    const char *data;
    size_t len;
    size_t context; /* how many of the first bytes only repeat the end of the previous part */
    /* NULL, or outermost first: "gzip", "websocket", "websocket+deflate", "base64+gzip". */
    const char *wrapping;
};

/* A header, or the method and the target of a head's first line. */
struct http_line {
    struct slice name, value;
    bool is_first;
};

/*
 * Every callback but decoded and the two for lines is needed. What each is given lasts only until
 * it returns.
 */
struct http_handler {
    /* A request's head is whole. Its parts follow. */
    void (*request)(const struct http_request *request, void *context);
    void (*part)(const struct http_part *part, void *context);
    /* What base64 or hex holds, within a part that has come already. */
    void (*decoded)(const struct http_part *part, void *context);
    /* Some bytes look as if they could be a secret in disguise. */
    void (*blob)(const struct blob *blob, enum place place, void *context);
    /* Some bytes were lost or could not be decoded. cause is a constant, such as "bytes_lost". */
    void (*unread)(const char *cause, void *context);
    /* These come around a line's parts and blobs. If the first returns false, none of it comes. */
    bool (*begin_line)(const struct http_line *line, void *context);
    void (*end_line)(void *context);
    struct content_budget *budget; /* the same for a stream's life, and it outlives the stream */
    const struct rules *rules;     /* for the names of the headers that hold keys or random ids */
    void *context;
    bool may_be_container_engine; /* the peer may be one: other servers have /auth too */
    bool heads_are_bounded;       /* by whoever wrote them, so a long one is still read as a head */
};

/* Bytes of the stream, as a struct write_event describes them. */
struct http_input {
    const char *data;
    size_t len;
    size_t context;
    uint64_t offset;
    uint32_t frame_at;
};

struct http_stream *http_stream_new(void);
void http_stream_free(struct http_stream **stream);

/*
 * Input only goes forward. Where it skips ahead, bytes were lost, and unread() is called. What
 * follows a CONNECT is read as a new connection. Any other protocol comes as PLACE_RAW.
 */
void http_stream_feed(struct http_stream *stream, const struct http_input *input,
                      const struct http_handler *handler);
/* Emits a head that has not ended. The stream then holds nothing back until more is fed. */
void http_stream_flush(struct http_stream *stream, const struct http_handler *handler);
/*
 * Emits all that is held back, because the connection is over. Only http_stream_free() may follow.
 */
void http_stream_end(struct http_stream *stream, const struct http_handler *handler);
/*
 * Whether part of a head is held back. Part of a zstd block does not count: its sender may have to
 * hear from the server before it can send the rest.
 */
bool http_stream_is_waiting(const struct http_stream *stream);

/* Whether the bytes are, or may become, the start of an HTTP/1 request. */
bool http_starts_request(const char *data, size_t len);
/*
 * The form field or JSON key whose whole value holds [start, end) of a body (to free), or NULL.
 * NESTED_FIELD comes before a key that is not the outermost object's.
 */
char *http_field_at(const char *body, size_t len, size_t start, size_t end);
/* Adds "host" or "host:port" for each http(s) URL in text, percent-encoded or JSON-escaped too. */
void http_find_urls(const char *text, size_t len, struct strings *hosts);
