/* A library that is bound to libc ahead of this one makes calls that no wrapper sees. PHP's are. */
#include <dlfcn.h>

#include "preload/library/observe.h"
#include "preload/library/wrap.h"

static __attribute__((noinline)) void admit(const char *path)
{
    KEEP_ERRNO;
    if (path && watching() && is_new_key(mix(BLIND_RAW_CALLS, MESSAGE_BLIND)))
        report_text(&(struct preload_message){.type = MESSAGE_BLIND, .value = BLIND_RAW_CALLS},
                    path);
}

/* The search path goes by the return address, so the real ones are reached by a jump. */
WRAP(void *, dlopen, const char *path, int flags)
{
    if (flags & RTLD_DEEPBIND)
        admit(path);
    return NEXT(dlopen)(path, flags);
}

WRAP(void *, dlmopen, Lmid_t space, const char *path, int flags)
{
    if (space != LM_ID_BASE || flags & RTLD_DEEPBIND)
        admit(path);
    return NEXT(dlmopen)(space, path, flags);
}
