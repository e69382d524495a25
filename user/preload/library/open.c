/* Opening, mapping, renaming and linking files. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "preload/library/observe.h"
#include "preload/library/wrap.h"

/* The argument after flags, where there is one. */
#define MODE_AFTER(flags)                                                    \
    ({                                                                       \
        va_list rest_;                                                       \
        va_start(rest_, flags);                                              \
        mode_t mode_ = __OPEN_NEEDS_MODE(flags) ? va_arg(rest_, mode_t) : 0; \
        va_end(rest_);                                                       \
        mode_;                                                               \
    })

WRAP(int, open, const char *path, int flags, ...)
{
    return observe_open(path, flags, NEXT(open)(path, flags, MODE_AFTER(flags)));
}
ALIAS(open64, open);

WRAP(int, openat, int directory, const char *path, int flags, ...)
{
    return observe_open(path, flags, NEXT(openat)(directory, path, flags, MODE_AFTER(flags)));
}
ALIAS(openat64, openat);

WRAP(int, __open_2, const char *path, int flags)
{
    return observe_open(path, flags, NEXT(__open_2)(path, flags));
}
ALIAS(__open64_2, __open_2);

WRAP(int, __openat_2, int directory, const char *path, int flags)
{
    return observe_open(path, flags, NEXT(__openat_2)(directory, path, flags));
}
ALIAS(__openat64_2, __openat_2);

static FILE *observe_stream(const char *path, const char *mode, FILE *stream)
{
    if (!path)
        return stream;
    bool reads = mode[0] == 'r' || strchr(mode, '+');
    observe_open(path, reads ? O_RDONLY : O_WRONLY, stream ? stream->_fileno : -1);
    /* With this flag stdio maps the file instead of reading it. */
    if (stream && reads && memchr(mode, 'm', strcspn(mode, ",")))
        observe_unseen_read(stream->_fileno);
    return stream;
}

WRAP(FILE *, fopen, const char *path, const char *mode)
{
    return observe_stream(path, mode, NEXT(fopen)(path, mode));
}
ALIAS(fopen64, fopen);

WRAP(FILE *, freopen, const char *path, const char *mode, FILE *stream)
{
    return observe_stream(path, mode, NEXT(freopen)(path, mode, stream));
}
ALIAS(freopen64, freopen);

WRAP(void *, mmap, void *address, size_t len, int protection, int flags, int fd, off_t offset)
{
    void *mapped = NEXT(mmap)(address, len, protection, flags, fd, offset);
    if (mapped == MAP_FAILED || flags & MAP_ANONYMOUS)
        return mapped;
    observe_mapping(fd, protection & PROT_EXEC);
    if (protection & PROT_WRITE && flags & MAP_SHARED)
        observe_unseen_write(fd, len);
    return mapped;
}
ALIAS(mmap64, mmap);

static int linked(int from_directory, const char *from, int to_directory, const char *to,
                  int result)
{
    if (!result)
        observe_link(from_directory, from, to_directory, to);
    return result;
}

WRAP(int, rename, const char *from, const char *to)
{
    return linked(AT_FDCWD, from, AT_FDCWD, to, NEXT(rename)(from, to));
}

WRAP(int, link, const char *from, const char *to)
{
    return linked(AT_FDCWD, from, AT_FDCWD, to, NEXT(link)(from, to));
}

WRAP(int, renameat, int from_fd, const char *from, int to_fd, const char *to)
{
    return linked(from_fd, from, to_fd, to, NEXT(renameat)(from_fd, from, to_fd, to));
}

WRAP(int, renameat2, int from_fd, const char *from, int to_fd, const char *to, unsigned flags)
{
    return linked(from_fd, from, to_fd, to, NEXT(renameat2)(from_fd, from, to_fd, to, flags));
}

WRAP(int, linkat, int from_fd, const char *from, int to_fd, const char *to, int flags)
{
    return linked(from_fd, from, to_fd, to, NEXT(linkat)(from_fd, from, to_fd, to, flags));
}
