/*
 * One interface to the libraries that undo compression. Their memory is counted against the
 * sandbox's budget, and wiped when it is freed, since it holds plaintext.
 */
#pragma once

#include "protocols/content/bytes.h"
#include "protocols/content/meter.h"

struct decompressor;

enum unpack_status {
    UNPACK_MORE,  /* the data goes on */
    UNPACK_END,   /* the compressed data ended as it should */
    UNPACK_BAD,   /* the input is not in this format */
    UNPACK_LIMIT, /* going on would pass a bound */
};

/* How to drive one library. Each file of formats/ that undoes a compression defines one. */
struct compression {
    size_t state_size;
    /* The library must get its memory from decompressor_allocate(). Returns false if it cannot
     * start. */
    bool (*start)(struct decompressor *decompressor);
    /* As decompressor_run(). */
    enum unpack_status (*run)(struct decompressor *decompressor, struct byte_view *in, uint8_t *out,
                              size_t *len);
    /* Frees what start() made. It is called even if start() failed. */
    void (*stop)(struct decompressor *decompressor);
    /* Begins a new stream in the same memory. Only decompressor_restart() needs it. */
    void (*restart)(struct decompressor *decompressor);
    bool fills_window; /* the library writes its whole window before it returns any output */
};

struct decompressor {
    const struct compression *compression;
    struct meter *meter;
    void *state;            /* the compression's own, zeroed at first */
    bool out_of_memory;     /* the meter has refused an allocation */
    bool is_waiting;        /* input was taken whose output cannot come until there is more */
    bool is_between_blocks; /* the last run ended a header or a block of deflate */
};

/* NULL if the meter has no room for it. */
struct decompressor *decompressor_new(const struct compression *compression, struct meter *meter);
void decompressor_free(struct decompressor **decompressor);
void decompressor_restart(struct decompressor *decompressor);
/*
 * Decodes into out. *len is the room there, and becomes the number of bytes written. It stops after
 * a header and after each block, so that one call does little work.
 */
enum unpack_status decompressor_run(struct decompressor *decompressor, struct byte_view *in,
                                    uint8_t *out, size_t *len);

/* malloc() and free() for the libraries. opaque is the struct decompressor. */
void *decompressor_allocate(void *opaque, size_t size);
void decompressor_release(void *opaque, void *memory);
