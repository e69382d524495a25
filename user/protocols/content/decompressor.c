#include "protocols/content/decompressor.h"

#include "base/guarded.h"

/* A larger block is mapped on demand and never wiped, so its size costs no more work. */
#define WORK_SIZE_MAX (256 << 10)

void *decompressor_allocate(void *opaque, size_t size)
{
    struct decompressor *decompressor = opaque;
    size_t work =
        decompressor->compression->fills_window ? size / 2 : MIN(size, WORK_SIZE_MAX) / 16;
    if (meter_work(decompressor->meter, work) && meter_reserve(decompressor->meter, size)) {
        void *block = guarded_block_reserve(size);
        if (block)
            return block;
        meter_release(decompressor->meter, size);
    }
    decompressor->out_of_memory = true;
    return NULL;
}

void decompressor_release(void *opaque, void *memory)
{
    struct decompressor *decompressor = opaque;
    if (!memory)
        return;
    meter_release(decompressor->meter, guarded_block_size(memory));
    guarded_block_free(memory);
}

struct decompressor *decompressor_new(const struct compression *compression, struct meter *meter)
{
    _cleanup_(decompressor_free) struct decompressor *decompressor = xalloc(sizeof(*decompressor));
    decompressor->compression = compression;
    decompressor->meter = meter;
    decompressor->state = xalloc(compression->state_size);
    return compression->start(decompressor) ? take_ptr(decompressor) : NULL;
}

void decompressor_free(struct decompressor **decompressor)
{
    if (!*decompressor)
        return;
    (*decompressor)->compression->stop(*decompressor);
    free((*decompressor)->state);
    free(take_ptr(*decompressor));
}

void decompressor_restart(struct decompressor *decompressor)
{
    decompressor->out_of_memory = false;
    decompressor->compression->restart(decompressor);
}

enum unpack_status decompressor_run(struct decompressor *decompressor, struct byte_view *in,
                                    uint8_t *out, size_t *len)
{
    enum unpack_status status = decompressor->compression->run(decompressor, in, out, len);
    return decompressor->out_of_memory ? UNPACK_LIMIT : status;
}
