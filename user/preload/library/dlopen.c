/*
 * Reports a blind spot for a library that is loaded so that it binds to libc directly. No wrapper
 * sees its calls. PHP loads its extensions that way.
 */
#include <dlfcn.h>

#include "preload/library/observe.h"
#include "preload/library/wrap.h"

static __attribute__((noinline)) void report_bypass(const char *path)
{
    KEEP_ERRNO;
    if (path && watching() && is_new_key(mix(BLIND_RAW_CALLS, MESSAGE_BLIND)))
        report_text(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_RAW_CALLS},
                    path);
}

/* The loader picks the search path by the return address, so these must end in a tail call. */
WRAP(void *, dlopen, const char *path, int flags)
{
    if (flags & RTLD_DEEPBIND)
        report_bypass(path);
    return NEXT(dlopen)(path, flags);
}

WRAP(void *, dlmopen, Lmid_t space, const char *path, int flags)
{
    if (space != LM_ID_BASE || flags & RTLD_DEEPBIND)
        report_bypass(path);
    return NEXT(dlmopen)(space, path, flags);
}
