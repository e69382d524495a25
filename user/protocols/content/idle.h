/* A connection may be idle for hours, so a reader gives back the room that it does not use. */
#pragma once

#include "base/buffer.h"

#define IDLE_CAPACITY 4096

static inline void shrink_idle(struct buffer *buffer)
{
    if (buffer->capacity <= IDLE_CAPACITY || buffer->len > buffer->capacity / 4)
        return;
    struct buffer shrunk = {0};
    buffer_add(&shrunk, buffer->data, buffer->len);
    buffer_free(buffer);
    *buffer = shrunk;
}
