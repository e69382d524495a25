/*
 * The kernel's test of a file's name. It looks at a few words of the last three components, so it
 * costs the same for any path. What passes is checked against the real pattern in user space.
 */
#pragma once

#include "hash.h"

#define NAME_SHAPES 32
#define NAME_SIEVES 8
#define VARIABLE_NAME_MAX 64

/* Eight bytes of a name each, padded with zeros. */
struct name_words {
    u64 head;
    u64 tail;
    u64 parent; /* its head */
    u64 grandparent;
};

/* A shape is a mask over the words: the bytes that some pattern spells out. */
struct name_filter {
    struct name_words shapes[NAME_SHAPES];
    /* For each value of a few telling bytes, the shapes that have a pattern which allows it. */
    u32 sieves[NAME_SIEVES][256];
};

SHARED_INLINE u64 name_key(const struct name_words *name, const struct name_words *shape, u64 index)
{
    u64 key = mix(index + 1, name->head & shape->head);
    key = mix(key, name->tail & shape->tail);
    key = mix(key, name->parent & shape->parent);
    return mix(key, name->grandparent & shape->grandparent);
}

/* The byte that a sieve looks at: two of each word, from its telling end. */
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
