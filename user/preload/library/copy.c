/* The calls that copy from one descriptor to another inside the kernel. */
#include <fcntl.h>
#include <linux/fs.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "preload/core/order.h"
#include "preload/library/observe.h"
#include "preload/library/wrap.h"

#define PIECE (128 << 10)
#define PIPE_PEEK_MAX (64 << 10)

/* A copy in progress. Bytes that go to an exit are read once more, to be reported as a write. */
struct copy {
    int from, to;
    bool from_file;
    bool waits;         /* the call would wait for an empty pipe to fill */
    bool interrupted;   /* a signal ended that wait, so the real call is not made */
    off_t offset;       /* in the file */
    struct iovec ahead; /* the first of the bytes, in memory of our own */
    struct writing writing;
};

/* Reads what waits in a pipe without taking it out. */
static long peek_pipe(struct copy *copy, void *out, size_t len)
{
    int ends[2];
    if (sys(pipe2, ends, O_CLOEXEC))
        return -1;
    bool waits = copy->waits && !(sys(fcntl, copy->to, F_GETFL) & O_NONBLOCK);
    long result = sys(tee, copy->from, ends[1], len, waits ? 0 : SPLICE_F_NONBLOCK);
    copy->interrupted = result < 0 && errno == EINTR;
    if (result > 0)
        result = sys(read, ends[0], out, result);
    sys(close, ends[0]);
    sys(close, ends[1]);
    return result;
}

static void begin_piece(struct copy *copy, size_t len)
{
    void *room = copy->ahead.iov_base;
    long got = copy->from_file ? sys(pread64, copy->from, room, MIN(len, PIECE), copy->offset)
                               : peek_pipe(copy, room, MIN(len, PIPE_PEEK_MAX));
    copy->ahead.iov_len = MAX(got, 0);
    if (copy->waits && got > 0)
        observe_unseen_read(copy->from); /* the pipe may have been marked during the wait */
    write_begin(&copy->writing, copy->to, &copy->ahead, 1, NULL, 0);
}

static void copy_begin(struct copy *copy, const off_t *offset, size_t len)
{
    KEEP_ERRNO;
    int from = copy->from, to = copy->to;
    if (!watching())
        return;
    struct descriptor source, target;
    describe_file(&target, to, "");
    describe_file(&source, from, "");
    copy->from_file = source.kind == CHANNEL_FILE;
    if (copy->from_file)
        copy->offset = offset ? *offset : sys(lseek, from, 0L, SEEK_CUR);
    observe_unseen_read(from);
    bool stays =
        (target.kind == CHANNEL_FILE || target.kind == CHANNEL_PIPE) && !is_output(&target);
    if (stays || (!copy->from_file && source.kind != CHANNEL_PIPE)) {
        observe_unseen_write(to, 0);
        return;
    }

    long room = sys(mmap, NULL, PIECE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    if (room == -1)
        return;
    copy->ahead.iov_base = (void *)room;
    begin_piece(copy, len);
}

static ssize_t copy_end(struct copy *copy, ssize_t result)
{
    KEEP_ERRNO;
    size_t left = MAX(result, 0), len = MIN(left, copy->ahead.iov_len);
    write_end(&copy->writing, result < 0 ? result : (ssize_t)len);
    for (left -= len; left && copy->from_file && copy->writing.active; left -= len) {
        copy->offset += len;
        begin_piece(copy, left);
        len = write_end(&copy->writing, copy->ahead.iov_len);
    }
    if (copy->ahead.iov_base)
        sys(munmap, copy->ahead.iov_base, PIECE);

    /* The source may have been marked while the call waited, so its read is reported again. */
    if (left) {
        if (!copy->from_file)
            observe_unseen_read(copy->from);
        observe_unseen_write(copy->to, left);
    }
    return result;
}

static ssize_t interruption(void)
{
    errno = EINTR;
    return -1;
}

/* Limits the call to the bytes that were reported. Any that came later wait for the next call. */
static size_t seen_len(const struct copy *copy, size_t len)
{
    return !copy->from_file && copy->ahead.iov_len ? copy->ahead.iov_len : len;
}

WRAP(ssize_t, sendfile, int to, int from, off_t *offset, size_t len)
{
    struct copy copy = {.from = from, .to = to};
    copy_begin(&copy, offset, len);
    return copy_end(&copy, NEXT(sendfile)(to, from, offset, len));
}
ALIAS(sendfile64, sendfile);

WRAP(ssize_t, splice, int from, off_t *from_offset, int to, off_t *to_offset, size_t len,
     unsigned flags)
{
    struct copy copy = {.from = from, .to = to, .waits = !(flags & SPLICE_F_NONBLOCK)};
    copy_begin(&copy, from_offset, len);
    return copy_end(&copy, copy.interrupted ? interruption()
                                            : NEXT(splice)(from, from_offset, to, to_offset,
                                                           seen_len(&copy, len), flags));
}

WRAP(ssize_t, copy_file_range, int from, off_t *from_offset, int to, off_t *to_offset, size_t len,
     unsigned flags)
{
    struct copy copy = {.from = from, .to = to};
    copy_begin(&copy, from_offset, len);
    return copy_end(&copy, NEXT(copy_file_range)(from, from_offset, to, to_offset, len, flags));
}

WRAP(ssize_t, tee, int from, int to, size_t len, unsigned flags)
{
    struct copy copy = {.from = from, .to = to, .waits = !(flags & SPLICE_F_NONBLOCK)};
    copy_begin(&copy, NULL, len);
    return copy_end(&copy, copy.interrupted ? interruption()
                                            : NEXT(tee)(from, to, seen_len(&copy, len), flags));
}

/* A len of 0 means up to the source's end. */
static void observe_clone(int from, int to, size_t len)
{
    KEEP_ERRNO;
    struct descriptor source;
    describe_file(&source, from, "");
    observe_unseen_read(from);
    observe_unseen_write(to, len ?: source.size);
}

/* cp clones a file where the file system can. */
WRAP(int, ioctl, int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    long argument = va_arg(rest, long);
    va_end(rest);

    int result = NEXT(ioctl)(fd, request, argument);
    if (request == FICLONE && !result) {
        observe_clone(argument, fd, 0);
    } else if (request == FICLONERANGE && !result) {
        const struct file_clone_range *range = (const void *)argument;
        observe_clone(range->src_fd, fd, range->src_length);
    }
    return result;
}
