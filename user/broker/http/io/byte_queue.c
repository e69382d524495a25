#include "broker/http/io/byte_queue.h"

#include "base/guarded.h"

/* Most messages fit the small size, which is the largest that the guarded pool cuts from a slab. */
#define BLOCK_SMALL ((size_t)8 << 10)
#define BLOCK_LARGE ((size_t)64 << 10)

struct byte_block {
    struct byte_block *next;
    size_t start, end, capacity;
    char data[];
};

static void add_block(struct byte_queue *queue, size_t wanted)
{
    bool is_small = !queue->len && sizeof(struct byte_block) + wanted <= BLOCK_SMALL;
    size_t size = is_small ? BLOCK_SMALL : BLOCK_LARGE;
    struct byte_block *block = require_memory(guarded_block_reserve(size));
    *block = (struct byte_block){.capacity = size - sizeof(*block)};
    *(queue->last ? &queue->last->next : &queue->first) = block;
    queue->last = block;
}

void byte_queue_add(struct byte_queue *queue, struct slice bytes)
{
    while (bytes.len) {
        if (!queue->last || queue->last->end == queue->last->capacity)
            add_block(queue, bytes.len);
        struct byte_block *block = queue->last;
        struct slice part = slice_take(&bytes, block->capacity - block->end);
        memcpy(block->data + block->end, part.data, part.len);
        block->end += part.len;
        queue->len += part.len;
    }
}

struct slice byte_queue_front(const struct byte_queue *queue)
{
    const struct byte_block *block = queue->first;
    if (!block)
        return (struct slice){0};
    return slice_between(block->data + block->start, block->data + block->end);
}

void byte_queue_drop(struct byte_queue *queue, size_t len)
{
    while (len && queue->first) {
        struct byte_block *block = queue->first;
        size_t dropped = MIN(len, block->end - block->start);
        block->start += dropped;
        queue->len -= dropped;
        len -= dropped;
        if (block->start == block->end) {
            queue->first = block->next;
            guarded_block_release(block, sizeof(*block) + block->end);
        }
    }
    if (!queue->first)
        queue->last = NULL;
}

void byte_queue_move(struct byte_queue *to, struct byte_queue *from, size_t len)
{
    while (len && from->len) {
        struct slice front = byte_queue_front(from);
        front.len = MIN(front.len, len);
        byte_queue_add(to, front);
        byte_queue_drop(from, front.len);
        len -= front.len;
    }
}

void byte_queue_free(struct byte_queue *queue)
{
    byte_queue_drop(queue, queue->len);
}
