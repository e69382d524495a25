#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/guarded.h"

static void grow(struct buffer *buffer, size_t needed)
{
    struct buffer grown = {.len = buffer->len};
    grown.capacity = MAX(needed, MAX(64, buffer->capacity * 2));
    grown.data = require_memory(guarded_block_reserve(grown.capacity));
    if (buffer->data)
        memcpy(grown.data, buffer->data, buffer->len);
    buffer_free(buffer);
    *buffer = grown;
}

char *buffer_extend(struct buffer *buffer, size_t len)
{
    if (!buffer->data || buffer->len + len >= buffer->capacity)
        grow(buffer, buffer->len + len + 1);
    buffer->len += len;
    buffer->data[buffer->len] = '\0';
    return buffer->data + buffer->len - len;
}

void buffer_add(struct buffer *buffer, const void *data, size_t len)
{
    char *room = buffer_extend(buffer, len);
    if (len)
        memcpy(room, data, len);
}

void buffer_add_char(struct buffer *buffer, char c)
{
    *buffer_extend(buffer, 1) = c;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int len = vsnprintf(NULL, 0, format, args);
    if (len >= 0)
        vsnprintf(buffer_extend(buffer, len), (size_t)len + 1, format, again);
    va_end(again);
    va_end(args);
}

void buffer_truncate(struct buffer *buffer, size_t len)
{
    if (len >= buffer->len)
        return;
    explicit_bzero(buffer->data + len, buffer->len - len);
    buffer->len = len;
}

void buffer_drop_front(struct buffer *buffer, size_t len)
{
    size_t kept = buffer->len - MIN(len, buffer->len);
    if (kept)
        memmove(buffer->data, buffer->data + len, kept);
    buffer_truncate(buffer, kept);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = xmemdup(buffer->data, buffer->len);
    buffer_free(buffer);
    return text;
}

int buffer_read_fd(struct buffer *buffer, int fd, size_t limit)
{
    for (;;) {
        size_t before = buffer->len;
        size_t step = MIN(MAX(4096, before), 1 << 20);
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_extend(buffer, step), step));
        int err = got < 0 ? -errno : 0;
        buffer_truncate(buffer, MIN(before + MAX(got, 0), limit));
        if (got <= 0)
            return err;
        if (before + got > limit)
            return -EFBIG;
    }
}

int buffer_read_file(struct buffer *buffer, const char *path, size_t limit)
{
    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? -errno : buffer_read_fd(buffer, fd, limit);
}

void buffer_free(struct buffer *buffer)
{
    guarded_block_release(buffer->data, buffer->len);
    *buffer = (struct buffer){0};
}
