#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

void *require_memory(void *memory)
{
    if (memory)
        return memory;
    fputs("credtrace: out of memory\n", stderr);
    _exit(EXIT_TROUBLE);
}

void free_pointer(void *variable)
{
    void **pointer = variable;
    free(*pointer);
    *pointer = NULL;
}

void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

void *xalloc(size_t size)
{
    return require_memory(calloc(1, MAX(size, 1)));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return require_memory(reallocarray(memory, MAX(count, 1), size));
}

void *xmemdup(const void *data, size_t len)
{
    char *copy = require_memory(malloc(len + 1));
    if (len)
        memcpy(copy, data, len);
    copy[len] = '\0';
    return copy;
}

char *xstrdup(const char *text)
{
    return text ? xmemdup(text, strlen(text)) : NULL;
}

char *xformat(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int len = vasprintf(&text, format, args);
    va_end(args);
    return require_memory(len < 0 ? NULL : text);
}
