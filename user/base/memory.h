/* Allocation and scope-bound cleanup. Every table is bounded, so running out of memory is fatal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define _unused_ __attribute__((unused))
#define _printf_(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define _cleanup_(function) __attribute__((cleanup(function)))
#define _cleanup_free_ _cleanup_(free_pointer)
#define _cleanup_close_ _cleanup_(close_fd)

/* Hands over what a variable owns, so that its cleanup does nothing. */
#define take_ptr(variable)                      \
    ({                                          \
        __typeof__(variable) taken_ = variable; \
        (variable) = NULL;                      \
        taken_;                                 \
    })
#define take_fd(variable)      \
    ({                         \
        int taken_ = variable; \
        (variable) = -1;       \
        taken_;                \
    })

void free_pointer(void *variable);
void close_fd(int *fd);

/* Returns what an allocator gave, or ends the process if that is NULL. */
void *require_memory(void *memory) __attribute__((returns_nonnull));
void *xalloc(size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *xrealloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *data, size_t len) __attribute__((returns_nonnull)); /* adds a NUL */
char *xstrdup(const char *text);                                              /* NULL gives NULL */
char *xformat(const char *format, ...) _printf_(1, 2) __attribute__((returns_nonnull));
