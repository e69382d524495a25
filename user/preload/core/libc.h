/*
 * Reaches libc and the kernel from inside someone else's program.
 *
 * Wrappers run in signal handlers, in children of vfork() and inside allocators. So the code that
 * they share takes no lock, allocates nothing, and is no cancellation point.
 */
#pragma once

#include <errno.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

/* The function that an object exports under a name, or NULL. */
void *symbol_in(const struct link_map *object, const char *name);
/* Like dlsym(RTLD_NEXT), but takes no lock, leaves dlerror() alone and sees RTLD_LOCAL objects. */
void *symbol_next(const char *name);
void *symbol_in_libc(const char *name);
const struct link_map *main_object(void);
/* Whether these bytes can be read, and come from the object's file. */
bool object_maps(const struct dl_phdr_info *object, const void *start, size_t len);

#define CACHED(type, lookup)                                        \
    ({                                                              \
        static void *cached_;                                       \
        void *found_ = __atomic_load_n(&cached_, __ATOMIC_RELAXED); \
        if (!found_) {                                              \
            found_ = lookup;                                        \
            __atomic_store_n(&cached_, found_, __ATOMIC_RELAXED);   \
        }                                                           \
        (type) found_;                                              \
    })
#define CACHED_NEXT(type, name) CACHED(type, symbol_next(name))
#define CACHED_LIBC(name) CACHED(void *, symbol_in_libc(name))

/* A system call that no wrapper sees, ours or another library's. */
extern long (*raw_syscall)(long number, ...);
#define sys(name, ...) raw_syscall(SYS_##name, ##__VA_ARGS__)

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

/* Puts errno back when the scope ends. */
#define KEEP_ERRNO _cleanup_(restore_errno) const int kept_errno _unused_ = errno

/* mprotect() for a range that need not start on a page. */
bool protect(void *start, size_t len, int protection);
