/*
 * Bytes that wait to be written. They are held in guarded blocks and never move, and an empty queue
 * holds no memory.
 */
#pragma once

#include "base/slice.h"

/* A zeroed queue is empty. */
struct byte_queue {
    struct byte_block *first, *last;
    size_t len;
};

void byte_queue_add(struct byte_queue *queue, struct slice bytes);
/* As many of the first bytes as lie side by side. */
struct slice byte_queue_front(const struct byte_queue *queue);
/* Both take at most as many bytes as the queue has. */
void byte_queue_drop(struct byte_queue *queue, size_t len);
void byte_queue_move(struct byte_queue *to, struct byte_queue *from, size_t len);
void byte_queue_free(struct byte_queue *queue);

static inline void byte_queue_add_text(struct byte_queue *queue, const char *text)
{
    byte_queue_add(queue, slice_of(text));
}
