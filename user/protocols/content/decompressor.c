#include "protocols/content/decompressor.h"

#include <sys/mman.h>

#define MAPPED_MIN (256 << 10)

/* Precedes each allocation, since the libraries do not say how much they free. */
union allocation_header {
    size_t size;
    max_align_t alignment;
};

/*
 * A large window is mapped, so that it needs no wiping: unmapped pages are gone from the process.
 * To wipe it would touch every page, where a short stream uses few.
 */
static union allocation_header *get_block(size_t size)
{
    if (size < MAPPED_MIN)
        return malloc(sizeof(union allocation_header) + size);
    void *pages = mmap(NULL, sizeof(union allocation_header) + size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static void put_block(union allocation_header *block)
{
    if (block->size >= MAPPED_MIN) {
        munmap(block, sizeof(*block) + block->size);
        return;
    }
    explicit_bzero(block + 1, block->size);
    free(block);
}

void *decompressor_allocate(void *opaque, size_t size)
{
    struct decompressor *decompressor = opaque;
    size_t work = decompressor->compression->fills_window ? size / 2 : MIN(size, MAPPED_MIN) / 16;
    if (meter_work(decompressor->meter, work) && meter_reserve(decompressor->meter, size)) {
        union allocation_header *block = get_block(size);
        if (block) {
            block->size = size;
            return block + 1;
        }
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
    union allocation_header *block = (union allocation_header *)memory - 1;
    meter_release(decompressor->meter, block->size);
    put_block(block);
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
