/*
 * Memory for bytes that may hold a secret which is not yet known: plaintext that waits for its
 * socket, half an HTTP request, the state of a decompressor. Every struct buffer is made of it.
 *
 * A block is always wiped when it is given back. In a process that has enabled the pool, it is also
 * left out of core dumps, and locked against swapping as far as RLIMIT_MEMLOCK allows. Learned
 * values have guard pages as well (secrets/match/guarded.h), which is too slow for every buffer.
 */
#pragma once

#include "base/memory.h"

/*
 * Takes all later blocks from the pool, and not from the heap. Call it before any thread starts, in
 * a process that will not fork. The pool locks at most half of the limit, and leaves the rest to
 * learned values.
 */
void guarded_pool_enable(void);

/* Zeroed, as by xalloc(). */
void *guarded_block_new(size_t size) __attribute__((returns_nonnull));
/* Wipes the whole block. NULL is allowed. */
void guarded_block_free(void *block);

/* For a large block of which little may be used. It is not zeroed, and is NULL if memory is out. */
void *guarded_block_reserve(size_t size);
/* Wipes only the first used bytes: the rest must hold nothing. NULL is allowed. */
void guarded_block_release(void *block, size_t used);

/* The size that the block was asked for with. */
size_t guarded_block_size(const void *block);
