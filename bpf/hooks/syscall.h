/* A system call as the kernel passes it, and its decoding into the scratch's operation. */
#pragma once

#include "lib/file.h"

struct raw_syscall {
    u64 args[6];
    u32 group;   /* enum syscall_group */
    bool compat; /* it is a call of i386, whose pointers and sizes have 32 bits */
    union {      /* room for arguments that have to be read from user memory */
        u64 words[4];
        u32 narrow_words[6];
    };
};

SHARED_INLINE struct raw_syscall *raw_syscall_of(struct hook_scratch *s)
{
    return SCRATCH_AREA(s->raw, struct raw_syscall);
}

/*
 * The decoders expect the operation's result and OP_RETURNED to be set. Each fills in the rest and
 * returns the type, which is OP_NONE for a call of no interest.
 */

/* The calls that move bytes: writes, copies and reads. */
enum operation_type decode_transfer(struct hook_scratch *s);

/* All other calls, once they have returned. */
enum operation_type decode_control(struct hook_scratch *s);

/* Makes the operation one message of a call with OP_BATCHED. A read's result becomes its length. */
int decode_batched_message(struct hook_scratch *s, u32 index);
