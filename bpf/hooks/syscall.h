/* The decoding of a system call into the scratch's operation. */
#pragma once

#include "lib/file.h"

SHARED_INLINE struct raw_syscall *raw_syscall_of(struct hook_scratch *s)
{
    return SCRATCH_AREA(s->raw, struct raw_syscall);
}

/*
 * The decoders expect the operation's result and OP_RETURNED to be set. Each fills in the rest and
 * returns the type, which is OP_NONE for a call of no interest.
 */

enum operation_type decode_write(struct hook_scratch *s);

/* The other calls that move bytes: copies and reads. */
enum operation_type decode_transfer(struct hook_scratch *s);

/* All other calls, once they have returned. */
enum operation_type decode_control(struct hook_scratch *s);

/* Makes the operation one message of a call with OP_BATCHED. A read's result becomes its length. */
int decode_batched_message(struct hook_scratch *s, u32 index);
