/*
 * One interface to the libraries that undo compression. Their memory is counted against the
 * sandbox's budget, and wiped when it is freed, since it holds plaintext.
 */
#pragma once

#include "protocols/content/meter.h"
#include "protocols/content/span.h"

struct codec;

enum progress {
    PROGRESS_MORE,  /* the data goes on */
    PROGRESS_END,   /* the compressed data ended as it should */
    PROGRESS_BAD,   /* the input is not in this format */
    PROGRESS_LIMIT, /* going on would pass a bound */
};

/* How to drive one library. Each file of formats/ that undoes a compression defines one. */
struct compression {
    size_t state_size;
    /* The library must get its memory from codec_allocate(). Returns false if it cannot start. */
    bool (*start)(struct codec *codec);
    /* As codec_run(). */
    enum progress (*run)(struct codec *codec, struct span *in, uint8_t *out, size_t *len);
    /* Frees what start() made. It is called even if start() failed. */
    void (*stop)(struct codec *codec);
    /* Begins a new stream in the same memory. Only codec_restart() needs it. */
    void (*restart)(struct codec *codec);
    bool fills_window; /* the library writes its whole window before it returns any output */
};

struct codec {
    const struct compression *compression;
    struct meter *meter;
    void *state;            /* the compression's own, zeroed at first */
    bool out_of_memory;     /* the meter has refused an allocation */
    bool is_waiting;        /* input was taken whose output cannot come until there is more */
    bool is_between_blocks; /* the last run ended a header or a block of deflate */
};

/* NULL if the meter has no room for it. */
struct codec *codec_new(const struct compression *compression, struct meter *meter);
void codec_free(struct codec **codec);
void codec_restart(struct codec *codec);
/*
 * Decodes into out. *len is the room there, and becomes the number of bytes written. It stops after
 * a header and after each block, so that one call does little work.
 */
enum progress codec_run(struct codec *codec, struct span *in, uint8_t *out, size_t *len);

/* malloc() and free() for the libraries. opaque is the struct codec. */
void *codec_allocate(void *opaque, size_t size);
void codec_release(void *opaque, void *memory);
