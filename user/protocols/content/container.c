#include "protocols/content/container.h"

#include "base/guarded.h"
#include "protocols/content/reader.h"

#define DEPTH_MAX 8
#define LAYER_MAX 4096
/* Small, so that a bomb's ratio is seen before it has cost much. */
#define FIRST_CHUNK 2048
#define CONTAINER_MEMORY (128 << 10) /* its own buffers, and those of its reader */

struct container *container_new(const struct container_format *format,
                                const struct layer_reader *outer)
{
    struct meter *meter = &outer->shared->meter;
    if (!outer->depth)
        meter_next_container(meter);
    if (outer->depth == DEPTH_MAX || !meter_work(meter, WORK_PER_START) ||
        !meter_reserve(meter, CONTAINER_MEMORY))
        return NULL;

    struct container *container = xalloc(sizeof(*container));
    container->state = guarded_block_new(format->state_size);
    container->format = format;
    container->shared = outer->shared;
    container->wrapping = reader_wrapping(outer, format->name);
    container->is_outermost = !outer->depth;
    container->in_encoding = outer->blobs.in_encoding;
    container->layer.outer = outer->blobs.outer;
    container->out = require_memory(guarded_block_reserve(UNPACKED_CONTEXT + UNPACKED_CHUNK));
    container->inner = guarded_block_new(sizeof(*container->inner));
    reader_init(container->inner, outer->shared);
    container->inner->depth = outer->depth + 1;
    container->inner->wrapping = container->wrapping;
    container->inner->blobs.outer = &container->layer;
    container->inner->blobs.in_encoding = format->encoding;
    return container;
}

void container_free(struct container **container)
{
    struct container *self = take_ptr(*container);
    if (!self)
        return;
    reader_free(self->inner);
    guarded_block_free(self->inner);
    decompressor_free(&self->decompressor);
    meter_release(&self->shared->meter, CONTAINER_MEMORY);
    guarded_block_release(self->out, self->out_used);
    guarded_block_free(self->state);
    free(self->wrapping);
    free(self);
}

bool container_count(struct container *container)
{
    size_t len = container->in.data - container->counted;
    container->counted = container->in.data;
    container->consumed += len;
    container->layer.len = MIN(container->consumed, LAYER_MAX);
    container->layer.data = (const char *)container->in.data - container->layer.len;

    struct meter *meter = &container->shared->meter;
    if (container->is_outermost)
        meter_packed(meter, len);
    return meter_work(meter, len * (container->format->encoding ? 2 : WORK_PER_INPUT_BYTE));
}

enum unpack_status container_run(struct container *container, struct byte_view *in)
{
    container->in = *in;
    container->counted = in->data;
    enum unpack_status status = container->format->run(container);
    *in = container->in;
    return container_count(container) ? status : UNPACK_LIMIT;
}

/* Gives the handler the len bytes that were written after the context. */
static void show(struct container *container, size_t len)
{
    struct content_shared *shared = container->shared;
    size_t previewed = MIN(container->previewed, len), context = container->out_len;
    container->previewed -= previewed;
    struct unpacked unpacked = {(char *)container->out, context + len, context + previewed,
                                container->wrapping};
    /*
     * The matcher undoes one encoding by itself. So bytes count as unpacked only if they were
     * compressed or under a second encoding.
     */
    bool is_single = container->format->encoding && !container->in_encoding;
    const struct content_handler *handler = shared->handler;
    if (previewed < len && (!is_single || handler->decoded))
        (is_single ? handler->decoded : handler->unpacked)(&unpacked, handler->context);
}

/* Moves the end of what was shown to the front, where it is the next output's context. */
static void keep_context(struct container *container, size_t len)
{
    size_t total = container->out_len + len;
    container->out_len = MIN(total, UNPACKED_CONTEXT);
    memmove(container->out, container->out + total - container->out_len, container->out_len);
}

bool container_pass(struct container *container, struct byte_view bytes)
{
    container_count(container);
    reader_feed(container->inner, bytes);
    return true;
}

void container_split(struct container *container)
{
    container_count(container);
    meter_work(&container->shared->meter, WORK_PER_STEP / 4);
    reader_end(container->inner);
}

bool container_start_decompressor(struct container *container,
                                  const struct compression *compression)
{
    if (container->decompressor)
        decompressor_restart(container->decompressor);
    else
        container->decompressor = decompressor_new(compression, &container->shared->meter);
    return container->decompressor;
}

enum unpack_status container_decode(struct container *container, output_handler *handle)
{
    struct meter *meter = &container->shared->meter;
    for (;;) {
        size_t before = container->in.len;
        size_t len = container->has_output ? UNPACKED_CHUNK : FIRST_CHUNK;
        uint8_t *out = container->out + container->out_len;
        container->out_used = MAX(container->out_used, container->out_len + len);
        enum unpack_status status =
            decompressor_run(container->decompressor, &container->in, out, &len);
        if (status == UNPACK_MORE && !before && !len)
            return UNPACK_MORE;
        bool ends_block = container->decompressor->is_between_blocks;
        if (!container_count(container) || !meter_unpacked(meter, len) ||
            !meter_work(meter, ends_block || before > container->in.len + 8 ? WORK_PER_STEP : 20))
            return UNPACK_LIMIT;
        if (len) {
            container->has_output = true;
            show(container, len);
            if (!handle(container, (struct byte_view){out, len}))
                return UNPACK_BAD;
            keep_context(container, len);
        }
        if (status != UNPACK_MORE)
            return status;
    }
}

enum unpack_status container_decompress(struct container *container,
                                        const struct compression *compression)
{
    if (!container->decompressor && !container_start_decompressor(container, compression))
        return UNPACK_LIMIT;
    return container_decode(container, container_pass);
}

void container_show(struct container *container, struct byte_view bytes)
{
    memcpy(container->out + container->out_len, bytes.data, bytes.len);
    container->out_used = MAX(container->out_used, container->out_len + bytes.len);
    show(container, bytes.len);
    keep_context(container, bytes.len);
}
