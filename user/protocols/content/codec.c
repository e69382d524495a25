#include "protocols/content/codec.h"

#include <sys/mman.h>

#define MAPPED_MIN (256 << 10)

/* Precedes each allocation, since the libraries do not say how much they free. */
union block {
    size_t size;
    max_align_t alignment;
};

/*
 * A large window is mapped, so that it needs no wiping: unmapped pages are gone from the process.
 * To wipe it would touch every page, where a short stream uses few.
 */
static union block *get_block(size_t size)
{
    if (size < MAPPED_MIN)
        return malloc(sizeof(union block) + size);
    void *pages = mmap(NULL, sizeof(union block) + size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static void put_block(union block *block)
{
    if (block->size >= MAPPED_MIN) {
        munmap(block, sizeof(*block) + block->size);
        return;
    }
    explicit_bzero(block + 1, block->size);
    free(block);
}

void *codec_allocate(void *opaque, size_t size)
{
    struct codec *codec = opaque;
    size_t work = codec->compression->fills_window ? size / 2 : MIN(size, MAPPED_MIN) / 16;
    if (meter_work(codec->meter, work) && meter_reserve(codec->meter, size)) {
        union block *block = get_block(size);
        if (block) {
            block->size = size;
            return block + 1;
        }
        meter_release(codec->meter, size);
    }
    codec->out_of_memory = true;
    return NULL;
}

void codec_release(void *opaque, void *memory)
{
    struct codec *codec = opaque;
    if (!memory)
        return;
    union block *block = (union block *)memory - 1;
    meter_release(codec->meter, block->size);
    put_block(block);
}

struct codec *codec_new(const struct compression *compression, struct meter *meter)
{
    _cleanup_(codec_free) struct codec *codec = xalloc(sizeof(*codec));
    codec->compression = compression;
    codec->meter = meter;
    codec->state = xalloc(compression->state_size);
    return compression->start(codec) ? take_ptr(codec) : NULL;
}

void codec_free(struct codec **codec)
{
    if (!*codec)
        return;
    (*codec)->compression->stop(*codec);
    free((*codec)->state);
    free(take_ptr(*codec));
}

void codec_restart(struct codec *codec)
{
    codec->out_of_memory = false;
    codec->compression->restart(codec);
}

enum progress codec_run(struct codec *codec, struct span *in, uint8_t *out, size_t *len)
{
    enum progress progress = codec->compression->run(codec, in, out, len);
    return codec->out_of_memory ? PROGRESS_LIMIT : progress;
}
