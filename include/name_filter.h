/*
 * The eBPF sensor's quick tests of a file's name and a variable's name.
 *
 * The test of a file looks at four words from the last three components of its path, so it costs
 * the same for any path. It may pass a name that fits no pattern, because the analyser checks what
 * passes against the real patterns.
 */
#pragma once

#include "hash.h"

#define NAME_SHAPES 32
#define NAME_SIEVES 8
#define VARIABLE_NAME_MAX 64

/* The parts of a path that the test looks at. Each is eight bytes, padded with zeros. */
struct name_words {
    u64 head;
    u64 tail;
    u64 parent; /* the start of the parent directory's name */
    u64 grandparent;
};

/*
 * A shape is a mask over the words. It keeps the bytes that a pattern spells out, and drops those
 * that its wildcards cover. Many patterns share one shape. A name passes if, for some shape,
 * name_key() is among the patterns' keys.
 */
struct name_filter {
    struct name_words shapes[NAME_SHAPES];
    /* Saves most lookups. For each value of one byte of the name: the shapes that allow it. */
    u32 sieves[NAME_SIEVES][256];
};

SHARED_INLINE u64 name_key(const struct name_words *name, const struct name_words *shape, u64 index)
{
    u64 key = mix(index + 1, name->head & shape->head);
    key = mix(key, name->tail & shape->tail);
    key = mix(key, name->parent & shape->parent);
    return mix(key, name->grandparent & shape->grandparent);
}

/*
 * The byte that a sieve looks at. There are two from each word: the tail's last, the others' first.
 */
SHARED_INLINE u8 sieve_byte(const struct name_words *name, int sieve)
{
    const u64 ends[] = {name->head, name->tail >> 48, name->parent, name->grandparent};
    return ends[sieve / 2] >> 8 * (sieve % 2);
}

/* A bit for each shape whose key is worth looking up. For most names there is none. */
SHARED_INLINE u32 name_sift(const struct name_filter *names, const struct name_words *name)
{
    u32 shapes = -1U;
    for (int i = 0; i < NAME_SIEVES; i++)
        shapes &= names->sieves[i][sieve_byte(name, i)];
    return shapes;
}

/* A variable's name, cut to fit and padded with zeros. */
union variable_name {
    char text[VARIABLE_NAME_MAX];
    u64 words[VARIABLE_NAME_MAX / 8];
};

SHARED_INLINE u64 variable_key(const union variable_name *name)
{
    u64 key = 0;
    for (int i = 0; i < VARIABLE_NAME_MAX / 8; i++)
        key = mix(key, name->words[i]);
    return key;
}
