#include "broker/common/link.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#define READ_SIZE ((size_t)64 << 10)
/* A buffer that a large record has grown past this is given back once it is empty. */
#define IDLE_CAPACITY ((size_t)1 << 20)

struct record_header {
    uint32_t type;
    uint32_t len;
};

struct broker_link {
    int socket;
    struct buffer in;
    struct buffer out;
    size_t sent; /* of out */
    struct {
        record_handler *handle;
        void *context;
    } handlers[LINK_RECORDS];
    char chunk[READ_SIZE];
};

int broker_link_pair(int *one, int *other)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -errno;
    *one = ends[0];
    *other = ends[1];
    return 0;
}

struct broker_link *broker_link_new(int socket)
{
    struct broker_link *link = xalloc(sizeof(*link));
    link->socket = socket;
    return link;
}

void broker_link_free(struct broker_link **link)
{
    struct broker_link *taken = take_ptr(*link);
    if (!taken)
        return;
    close_fd(&taken->socket);
    buffer_free(&taken->in);
    buffer_free(&taken->out);
    free(taken);
}

int broker_link_socket(const struct broker_link *link)
{
    return link->socket;
}

void broker_link_handle(struct broker_link *link, enum link_record type, record_handler *handler,
                        void *context)
{
    link->handlers[type].handle = handler;
    link->handlers[type].context = context;
}

void broker_link_send(struct broker_link *link, enum link_record type, struct slice first,
                      struct slice second)
{
    struct record_header header = {type, first.len + second.len};
    buffer_add(&link->out, &header, sizeof(header));
    if (first.len)
        buffer_add(&link->out, first.data, first.len);
    if (second.len)
        buffer_add(&link->out, second.data, second.len);
}

void broker_link_log(struct broker_link *link, enum log_level level, const char *format, ...)
{
    char message[LOG_MESSAGE_MAX];
    uint8_t byte = level;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    broker_link_send(link, RECORD_LOG, RECORD_PART(byte), slice_of(message));
}

static void consume(struct buffer *buffer, size_t len)
{
    if (len == buffer->len && buffer->capacity > IDLE_CAPACITY)
        buffer_free(buffer);
    else if (len)
        buffer_drop_front(buffer, len);
}

size_t broker_link_backlog(const struct broker_link *link)
{
    return link->out.len - link->sent;
}

size_t broker_link_flush(struct broker_link *link)
{
    struct buffer *out = &link->out;
    if (link->sent < out->len) {
        ssize_t len = send(link->socket, out->data + link->sent, out->len - link->sent,
                           MSG_DONTWAIT | MSG_NOSIGNAL);
        if (len >= 0)
            link->sent += len;
        else if (errno != EAGAIN && errno != EINTR)
            link->sent = out->len; /* the other side is gone, as broker_link_read() will say */
    }
    /* Moving the rest only once half has left keeps the work linear. */
    if (link->sent >= out->len - link->sent) {
        consume(out, link->sent);
        link->sent = 0;
    }
    return broker_link_backlog(link);
}

bool record_take(struct slice *data, void *object, size_t size)
{
    if (data->len < size)
        return false;
    memcpy(object, slice_take(data, size).data, size);
    return true;
}

void record_add_text(struct buffer *record, const char *text)
{
    buffer_add(record, text, strlen(text) + 1);
}

const char *record_take_text(struct slice *data)
{
    const char *end = data->len ? memchr(data->data, '\0', data->len) : NULL;
    return end ? slice_take(data, end + 1 - data->data).data : NULL;
}

int broker_link_dispatch(struct broker_link *link)
{
    struct slice rest = slice_of_buffer(&link->in);
    struct record_header header;
    for (struct slice next = rest; record_take(&next, &header, sizeof(header)); rest = next) {
        if (header.type >= LINK_RECORDS || header.len > RECORD_DATA_MAX)
            return -EPROTO;
        if (header.len > next.len)
            break;
        struct slice data = slice_take(&next, header.len);
        if (link->handlers[header.type].handle)
            link->handlers[header.type].handle(data, link->handlers[header.type].context);
    }
    consume(&link->in, link->in.len - rest.len);
    return 0;
}

int broker_link_read(struct broker_link *link)
{
    ssize_t len = recv(link->socket, link->chunk, sizeof(link->chunk), MSG_DONTWAIT);
    if (len <= 0)
        return len && (errno == EAGAIN || errno == EINTR) ? 0 : -EPIPE;
    buffer_add(&link->in, link->chunk, len);
    explicit_bzero(link->chunk, len);
    return 0;
}

int broker_link_receive(struct broker_link *link)
{
    return broker_link_read(link) ?: broker_link_dispatch(link);
}
