#include "broker/net/name_server.h"

#include <errno.h>
#include <event2/event.h>
#include <unistd.h>

#include "base/table.h"
#include "broker/net/datagram.h"

#define QUERY_MAX DATAGRAM_KEPT
#define BATCH_MAX 64
/* Past this, the stream that has been quiet for longest is closed. */
#define STREAMS_MAX 64
#define LENGTH_SIZE sizeof(uint16_t)

static const struct timeval stream_patience = {.tv_sec = 10};

struct name_server {
    struct event_base *events;
    struct made_up_names *names;
    struct table *streams; /* by socket */
};

struct query_stream {
    struct name_server *server;
    struct event *readable;
    uint16_t client_port;
    size_t len;
    uint8_t bytes[LENGTH_SIZE + QUERY_MAX];
};

static void free_stream(void *value)
{
    struct query_stream *stream = value;
    int socket = event_get_fd(stream->readable);
    event_free(stream->readable);
    close(socket);
    free(stream);
}

struct name_server *name_server_new(struct event_base *events, struct made_up_names *names)
{
    struct name_server *server = xalloc(sizeof(*server));
    *server = (struct name_server){events, names, table_new(STREAMS_MAX, free_stream)};
    return server;
}

void name_server_free(struct name_server **server)
{
    if (!*server)
        return;
    table_free(&(*server)->streams);
    free(take_ptr(*server));
}

void name_server_read_datagrams(struct name_server *server, int socket)
{
    struct gateway_datagram query;
    for (int count = 0; count < BATCH_MAX && datagram_receive(&query, socket); count++) {
        uint8_t answer[NAMES_ANSWER_MAX];
        size_t len = made_up_answer(server->names, (struct slice){query.bytes, query.len},
                                    socket_address_port(&query.sender), answer);
        if (len)
            datagram_answer(&query, socket, (struct slice){(char *)answer, len});
    }
}

/* A client that lets its answers pile up until the socket is full loses its stream. */
static bool answer_on_stream(struct query_stream *stream, int socket, size_t query_len)
{
    uint8_t answer[LENGTH_SIZE + NAMES_ANSWER_MAX];
    struct slice query = {(char *)stream->bytes + LENGTH_SIZE, query_len};
    size_t len =
        made_up_answer(stream->server->names, query, stream->client_port, answer + LENGTH_SIZE);
    memcpy(answer, &(uint16_t){htons(len)}, LENGTH_SIZE);
    return len &&
           send(socket, answer, LENGTH_SIZE + len, MSG_NOSIGNAL) == (ssize_t)(LENGTH_SIZE + len);
}

/* Returns whether to keep the stream. */
static bool read_stream(struct query_stream *stream, int socket)
{
    ssize_t got = read(socket, stream->bytes + stream->len, sizeof(stream->bytes) - stream->len);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    stream->len += got;
    while (stream->len >= LENGTH_SIZE) {
        size_t query_len = stream->bytes[0] << 8 | stream->bytes[1];
        if (LENGTH_SIZE + query_len > stream->len)
            return query_len <= QUERY_MAX;
        if (!answer_on_stream(stream, socket, query_len))
            return false;
        stream->len -= LENGTH_SIZE + query_len;
        memmove(stream->bytes, stream->bytes + LENGTH_SIZE + query_len, stream->len);
    }
    return true;
}

static void on_stream_ready(int socket, short what, void *context)
{
    struct name_server *server = context;
    struct query_stream *stream = table_get(server->streams, KEY(socket));
    if (!(what & EV_READ) || !read_stream(stream, socket))
        table_remove(server->streams, KEY(socket));
}

void name_server_add_stream(struct name_server *server, int socket, uint16_t client_port)
{
    struct query_stream *stream = xalloc(sizeof(*stream));
    stream->server = server;
    stream->client_port = client_port;
    stream->readable = require_memory(
        event_new(server->events, socket, EV_READ | EV_PERSIST, on_stream_ready, server));
    event_add(stream->readable, &stream_patience);
    table_put(server->streams, KEY(socket), stream);
}
