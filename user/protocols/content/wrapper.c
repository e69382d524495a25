#include "protocols/content/wrapper.h"

#include "base/guarded.h"
#include "protocols/content/reader.h"

#define DEPTH_MAX 8
#define LAYER_MAX 4096
/* Small, so that a bomb's ratio is seen before it has cost much. */
#define FIRST_CHUNK 2048
#define WRAPPER_MEMORY (128 << 10) /* its own buffers, and those of its reader */

struct wrapper *wrapper_new(const struct wrapper_format *format, const struct layer_reader *outer)
{
    struct meter *meter = &outer->shared->meter;
    if (!outer->depth)
        meter_next_wrapper(meter);
    if (outer->depth == DEPTH_MAX || !meter_work(meter, WORK_PER_START) ||
        !meter_reserve(meter, WRAPPER_MEMORY))
        return NULL;

    struct wrapper *wrapper = xalloc(sizeof(*wrapper));
    wrapper->state = guarded_block_new(format->state_size);
    wrapper->format = format;
    wrapper->shared = outer->shared;
    wrapper->wrapping = reader_wrapping(outer, format->name);
    wrapper->is_outermost = !outer->depth;
    wrapper->in_encoding = outer->blobs.in_encoding;
    wrapper->layer.outer = outer->blobs.outer;
    wrapper->out = require_memory(guarded_block_reserve(UNPACKED_CONTEXT + UNPACKED_CHUNK));
    wrapper->inner = guarded_block_new(sizeof(*wrapper->inner));
    reader_init(wrapper->inner, outer->shared);
    wrapper->inner->depth = outer->depth + 1;
    wrapper->inner->wrapping = wrapper->wrapping;
    wrapper->inner->blobs.outer = &wrapper->layer;
    wrapper->inner->blobs.in_encoding = format->encoding;
    return wrapper;
}

void wrapper_free(struct wrapper **wrapper)
{
    struct wrapper *self = take_ptr(*wrapper);
    if (!self)
        return;
    reader_free(self->inner);
    guarded_block_free(self->inner);
    decompressor_free(&self->decompressor);
    meter_release(&self->shared->meter, WRAPPER_MEMORY);
    guarded_block_release(self->out, self->out_used);
    guarded_block_free(self->state);
    free(self->wrapping);
    free(self);
}

bool wrapper_count(struct wrapper *wrapper)
{
    size_t len = wrapper->in.data - wrapper->counted;
    wrapper->counted = wrapper->in.data;
    wrapper->consumed += len;
    wrapper->layer.len = MIN(wrapper->consumed, LAYER_MAX);
    wrapper->layer.data = (const char *)wrapper->in.data - wrapper->layer.len;

    struct meter *meter = &wrapper->shared->meter;
    if (wrapper->is_outermost)
        meter_packed(meter, len);
    return meter_work(meter, len * (wrapper->format->encoding ? 2 : WORK_PER_INPUT_BYTE));
}

enum unpack_status wrapper_run(struct wrapper *wrapper, struct byte_view *in)
{
    wrapper->in = *in;
    wrapper->counted = in->data;
    enum unpack_status status = wrapper->format->run(wrapper);
    *in = wrapper->in;
    return wrapper_count(wrapper) ? status : UNPACK_LIMIT;
}

/* Gives the handler the len bytes that were written after the context. */
static void show(struct wrapper *wrapper, size_t len)
{
    struct content_shared *shared = wrapper->shared;
    size_t previewed = MIN(wrapper->previewed, len), context = wrapper->out_len;
    wrapper->previewed -= previewed;
    struct unpacked unpacked = {(char *)wrapper->out, context + len, context + previewed,
                                wrapper->wrapping};
    /*
     * The matcher undoes one encoding by itself. So bytes count as unpacked only if they were
     * compressed or under a second encoding.
     */
    bool is_single = wrapper->format->encoding && !wrapper->in_encoding;
    const struct content_handler *handler = shared->handler;
    if (previewed < len && (!is_single || handler->decoded))
        (is_single ? handler->decoded : handler->unpacked)(&unpacked, handler->context);
}

/* Moves the end of what was shown to the front, where it is the next output's context. */
static void keep_context(struct wrapper *wrapper, size_t len)
{
    size_t total = wrapper->out_len + len;
    wrapper->out_len = MIN(total, UNPACKED_CONTEXT);
    memmove(wrapper->out, wrapper->out + total - wrapper->out_len, wrapper->out_len);
}

bool wrapper_pass(struct wrapper *wrapper, struct byte_view bytes)
{
    wrapper_count(wrapper);
    reader_feed(wrapper->inner, bytes);
    return true;
}

void wrapper_split(struct wrapper *wrapper)
{
    wrapper_count(wrapper);
    meter_work(&wrapper->shared->meter, WORK_PER_STEP / 4);
    reader_end(wrapper->inner);
}

bool wrapper_start_decompressor(struct wrapper *wrapper, const struct compression *compression)
{
    if (wrapper->decompressor)
        decompressor_restart(wrapper->decompressor);
    else
        wrapper->decompressor = decompressor_new(compression, &wrapper->shared->meter);
    return wrapper->decompressor;
}

enum unpack_status wrapper_decode(struct wrapper *wrapper, output_handler *handle)
{
    struct meter *meter = &wrapper->shared->meter;
    for (;;) {
        size_t before = wrapper->in.len;
        size_t len = wrapper->has_output ? UNPACKED_CHUNK : FIRST_CHUNK;
        uint8_t *out = wrapper->out + wrapper->out_len;
        wrapper->out_used = MAX(wrapper->out_used, wrapper->out_len + len);
        enum unpack_status status =
            decompressor_run(wrapper->decompressor, &wrapper->in, out, &len);
        if (status == UNPACK_MORE && !before && !len)
            return UNPACK_MORE;
        bool ends_block = wrapper->decompressor->is_between_blocks;
        if (!wrapper_count(wrapper) || !meter_unpacked(meter, len) ||
            !meter_work(meter, ends_block || before > wrapper->in.len + 8 ? WORK_PER_STEP : 20))
            return UNPACK_LIMIT;
        if (len) {
            wrapper->has_output = true;
            show(wrapper, len);
            if (!handle(wrapper, (struct byte_view){out, len}))
                return UNPACK_BAD;
            keep_context(wrapper, len);
        }
        if (status != UNPACK_MORE)
            return status;
    }
}

enum unpack_status wrapper_decompress(struct wrapper *wrapper,
                                      const struct compression *compression)
{
    if (!wrapper->decompressor && !wrapper_start_decompressor(wrapper, compression))
        return UNPACK_LIMIT;
    return wrapper_decode(wrapper, wrapper_pass);
}

void wrapper_show(struct wrapper *wrapper, struct byte_view bytes)
{
    memcpy(wrapper->out + wrapper->out_len, bytes.data, bytes.len);
    wrapper->out_used = MAX(wrapper->out_used, wrapper->out_len + bytes.len);
    show(wrapper, bytes.len);
    keep_context(wrapper, bytes.len);
}
