#include "base/guarded.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, len) ((void)(start), (void)(len))
#define ASAN_UNPOISON_MEMORY_REGION(start, len) ((void)(start), (void)(len))
#endif

/* Blocks that are used again have sizes that are powers of two, with a free list for each. */
#define SIZE_CLASSES 13
#define CLASS_SIZE(size_class) ((size_t)64 << (size_class))
#define REUSED_MAX CLASS_SIZE(SIZE_CLASSES - 1)
/*
 * Blocks up to this size are cut from slabs, which are never unmapped. Others have a mapping each.
 */
#define SMALL_MAX ((size_t)8 << 10)
#define SLAB_SIZE ((size_t)256 << 10)
/* How much of those other blocks may wait on the free lists. */
#define SPARE_MAX ((size_t)4 << 20)

enum block_source {
    BLOCK_FROM_HEAP,
    BLOCK_FROM_SLAB,
    BLOCK_MAPPED,
};

/* Stands before each block. */
struct block_header {
    _Alignas(max_align_t) union {
        size_t size;                    /* while the block is in use */
        struct block_header *next_free; /* while it is not */
    };
    uint8_t source; /* enum block_source */
    bool is_locked; /* of a mapped block */
};

static struct {
    bool is_enabled;
    pthread_mutex_t mutex; /* outputs free their buffers in threads of their own */
    struct block_header *free_lists[SIZE_CLASSES];
    size_t spare; /* bytes of mapped blocks on those lists */
    char *slab;   /* the part of the latest slab that is not yet cut */
    size_t slab_left;
    size_t lockable; /* bytes that may still be locked */
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void guarded_pool_enable(void)
{
    struct rlimit limit;
    if (!pool.is_enabled && !getrlimit(RLIMIT_MEMLOCK, &limit))
        pool.lockable = limit.rlim_cur / 2;
    pool.is_enabled = true;
}

/* Until the pool is enabled its state never changes, and the process is free to fork. */
static void lock_pool(void)
{
    if (pool.is_enabled)
        pthread_mutex_lock(&pool.mutex);
}

static void unlock_pool(void)
{
    if (pool.is_enabled)
        pthread_mutex_unlock(&pool.mutex);
}

static unsigned class_of(size_t size)
{
    unsigned size_class = 0;
    while (CLASS_SIZE(size_class) < size)
        size_class++;
    return size_class;
}

/* What a block of this size takes up, with its header. */
static size_t extent_of(size_t size)
{
    return sizeof(struct block_header) + (size > REUSED_MAX ? size : CLASS_SIZE(class_of(size)));
}

/* A page is locked when it is first touched, so the unused end of a block takes no memory. */
static void *map_pages(size_t len, bool *is_locked)
{
    void *pages = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (pool.is_enabled)
        madvise(pages, len, MADV_DONTDUMP);
    *is_locked = len <= pool.lockable && !mlock2(pages, len, MLOCK_ONFAULT);
    if (*is_locked)
        pool.lockable -= len;
    return pages;
}

static struct block_header *map_block(size_t extent)
{
    bool is_locked;
    struct block_header *header = map_pages(extent, &is_locked);
    if (header)
        *header = (struct block_header){.source = BLOCK_MAPPED, .is_locked = is_locked};
    return header;
}

static struct block_header *cut_block(size_t extent)
{
    if (pool.slab_left < extent) {
        bool is_locked;
        pool.slab = map_pages(SLAB_SIZE, &is_locked);
        pool.slab_left = pool.slab ? SLAB_SIZE : 0;
    }
    struct block_header *header = (struct block_header *)pool.slab;
    if (!header)
        return NULL;
    pool.slab += extent;
    pool.slab_left -= extent;
    header->source = BLOCK_FROM_SLAB;
    return header;
}

static struct block_header *take_block(size_t size)
{
    size_t extent = extent_of(size);
    struct block_header *header = size > REUSED_MAX ? NULL : pool.free_lists[class_of(size)];
    if (!header)
        return size <= SMALL_MAX ? cut_block(extent) : map_block(extent);
    pool.free_lists[class_of(size)] = header->next_free;
    pool.spare -= header->source == BLOCK_MAPPED ? extent : 0;
    return header;
}

/* Unmapped pages are gone from the process. To wipe them would touch even the unused ones. */
static void unmap_block(struct block_header *header, size_t extent)
{
    if (header->is_locked)
        pool.lockable += extent;
    ASAN_UNPOISON_MEMORY_REGION(header, extent);
    munmap(header, extent);
}

static void put_block(struct block_header *header, size_t used)
{
    size_t size = header->size, extent = extent_of(size);
    if (header->source == BLOCK_MAPPED && (size > REUSED_MAX || pool.spare + extent > SPARE_MAX)) {
        unmap_block(header, extent);
        return;
    }
    explicit_bzero(header + 1, used);
    ASAN_POISON_MEMORY_REGION(header + 1, size);
    pool.spare += header->source == BLOCK_MAPPED ? extent : 0;
    header->next_free = pool.free_lists[class_of(size)];
    pool.free_lists[class_of(size)] = header;
}

static struct block_header *take_from_heap(size_t size)
{
    struct block_header *header = malloc(sizeof(*header) + size);
    if (header)
        header->source = BLOCK_FROM_HEAP;
    return header;
}

static struct block_header *take_from_pool(size_t size)
{
    lock_pool();
    struct block_header *header = take_block(size);
    unlock_pool();
    if (header) {
        ASAN_POISON_MEMORY_REGION(header + 1, extent_of(size) - sizeof(*header));
        ASAN_UNPOISON_MEMORY_REGION(header + 1, size);
    }
    return header;
}

void *guarded_block_reserve(size_t size)
{
    if (size > PTRDIFF_MAX)
        return NULL;
    /* The largest blocks are always mapped, since wiping them would cost too much. */
    struct block_header *header =
        pool.is_enabled || size > REUSED_MAX ? take_from_pool(size) : take_from_heap(size);
    if (!header)
        return NULL;
    header->size = size;
    return header + 1;
}

void guarded_block_release(void *block, size_t used)
{
    if (!block)
        return;
    struct block_header *header = (struct block_header *)block - 1;
    if (header->source == BLOCK_FROM_HEAP) {
        explicit_bzero(block, used);
        free(header);
        return;
    }
    lock_pool();
    put_block(header, used);
    unlock_pool();
}

void *guarded_block_new(size_t size)
{
    return memset(require_memory(guarded_block_reserve(size)), 0, size);
}

void guarded_block_free(void *block)
{
    if (block)
        guarded_block_release(block, guarded_block_size(block));
}

size_t guarded_block_size(const void *block)
{
    return ((const struct block_header *)block - 1)->size;
}
