/* io_uring moves bytes without a system call for each. The sensor says when that happens. */
#include "observe/blind_spot.h"
#include "observe/process.h"

#include <bpf/bpf_tracing.h>

/*
 * The operations that move no data: NOP, FSYNC, POLL_ADD, POLL_REMOVE, SYNC_FILE_RANGE, TIMEOUT,
 * TIMEOUT_REMOVE, ASYNC_CANCEL, LINK_TIMEOUT, FALLOCATE, CLOSE, STATX, FADVISE, MADVISE and
 * EPOLL_CTL, which libuv batches this way. Any other, also one added later, is a blind spot.
 */
#define HARMLESS_OPCODES                                                                  \
    (1 << 0 | 1 << 3 | 1 << 6 | 1 << 7 | 1 << 8 | 1 << 11 | 1 << 12 | 1 << 14 | 1 << 15 | \
     1 << 17 | 1 << 19 | 1 << 21 | 1 << 24 | 1 << 25 | 1 << 29)

/* User space picks the tracepoint, which was io_uring_submit_sqe before Linux 6.4. */
SEC("tp_btf/io_uring_submit_req")
int BPF_PROG(on_uring_request, struct io_kiocb *request)
{
    struct tracked_process *p = current_process();
    if (!p || (request->opcode < 32 && HARMLESS_OPCODES >> request->opcode & 1))
        return 0;
    _released_ struct hook_scratch *s = scratch_acquire();
    report_blind_spot(s, p, BLIND_IO_URING);
    return 0;
}
