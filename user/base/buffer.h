/* A growable run of bytes. It may hold a secret, so it is in guarded memory: see guarded.h. */
#pragma once

#include "base/memory.h"

/* A zeroed buffer is empty. Once anything was added, a NUL follows the data. */
struct buffer {
    char *data;
    size_t len;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *data, size_t len);
void buffer_add_char(struct buffer *buffer, char c);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *format, ...) _printf_(2, 3);
/* Lengthens the buffer by len bytes, for the caller to fill, and returns their address. */
char *buffer_extend(struct buffer *buffer, size_t len);
void buffer_truncate(struct buffer *buffer, size_t len);
void buffer_drop_front(struct buffer *buffer, size_t len);
/* The contents as a string, never NULL. */
const char *buffer_text(const struct buffer *buffer);
/* Copies the contents out of guarded memory, as a string to free(), and empties the buffer. */
char *buffer_take(struct buffer *buffer);
/* Appends all that fd yields. Returns -EFBIG once the buffer would pass limit bytes. */
int buffer_read_fd(struct buffer *buffer, int fd, size_t limit);
int buffer_read_file(struct buffer *buffer, const char *path, size_t limit);
void buffer_free(struct buffer *buffer);
