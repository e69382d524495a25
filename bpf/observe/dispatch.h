/*
 * From an operation to the function that observes it. A hook calls these once it has decoded a
 * call.
 *
 * An operation with OP_BATCHED has several messages, which the hook must decode one by one. For
 * those see observe_batched_write() and observe_reply().
 */
#pragma once

#include "observe/blind_spot.h"
#include "observe/copy.h"
#include "observe/denial.h"
#include "observe/file.h"
#include "observe/memory.h"
#include "observe/read.h"
#include "observe/reply.h"
#include "observe/socket.h"
#include "observe/unix.h"
#include "observe/write.h"

/* Writes and copies are seen on entry too, so that a mark is in place before any reader wakes. */
SHARED_INLINE void dispatch_write(struct hook_scratch *s, struct tracked_process *p)
{
    if (s->op.flags & OP_RETURNED)
        observe_write_return(s, p);
    else
        observe_write_entry(s, p);
}

SHARED_INLINE void dispatch_other(struct hook_scratch *s, struct tracked_process *p)
{
    switch (s->op.type) {
    case OP_COPY:
        observe_copy(s, p);
        break;
    case OP_READ:
        if (!(s->op.flags & OP_RETURNED))
            anticipate_read(s, p);
        else if (observe_read(s, p))
            observe_reply(s, p);
        break;
    case OP_MAP:
        observe_map(s, p);
        break;
    case OP_OPEN:
        observe_open(s, p);
        break;
    case OP_RENAME:
        observe_rename(s, p);
        break;
    case OP_UNIX_SOCKET:
        observe_unix_socket(s, p);
        break;
    case OP_BIND:
        observe_bind(s);
        break;
    case OP_CONNECT:
        observe_connect(s, p);
        if (settings.enforced_cgroup && (s->op.result || settings.dry_run))
            report_denial(s, p);
        break;
    case OP_MEMORY_READ:
        observe_memory_read(s, p);
        break;
    case OP_MEMORY_WRITE:
        observe_memory_write(s, p);
        break;
    case OP_ASYNC_IO:
        report_blind_spot(s, p, BLIND_IO_URING);
        break;
    case OP_FOREIGN_CALL:
        report_blind_spot(s, p, BLIND_ABI);
        break;
    default:
        break;
    }
}
