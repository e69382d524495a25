#include "privsep/capabilities.h"

#include <errno.h>
#include <sys/capability.h>
#include <sys/prctl.h>

static void free_capabilities(cap_t *capabilities)
{
    cap_free(*capabilities);
}

/* Clears one set of every capability that is not in kept. */
static void restrict_to(cap_t capabilities, cap_flag_t set, uint64_t kept)
{
    for (cap_value_t value = 0; value < (cap_value_t)cap_max_bits(); value++) {
        if (!(kept & CAPABILITY(value)))
            cap_set_flag(capabilities, set, 1, &value, CAP_CLEAR);
    }
}

void capabilities_bound(uint64_t kept)
{
    for (cap_value_t value = 0; value < (cap_value_t)cap_max_bits(); value++) {
        if (!(kept & CAPABILITY(value)))
            cap_drop_bound(value);
    }
}

int capabilities_keep(uint64_t kept)
{
    _cleanup_(free_capabilities) cap_t wanted = cap_get_proc();
    restrict_to(wanted, CAP_EFFECTIVE, kept);
    restrict_to(wanted, CAP_PERMITTED, kept);
    /* The kernel takes from the ambient set whatever is not inheritable. */
    restrict_to(wanted, CAP_INHERITABLE, 0);
    if (cap_set_proc(wanted) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        return -errno;

    _cleanup_(free_capabilities) cap_t held = cap_get_proc();
    return !cap_compare(held, wanted) && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ? 0 : -EPERM;
}

int capabilities_use(uint64_t kept)
{
    _cleanup_(free_capabilities) cap_t wanted = cap_get_proc();
    cap_fill(wanted, CAP_EFFECTIVE, CAP_PERMITTED);
    return cap_set_proc(wanted) ? -errno : capabilities_keep(kept);
}

bool capabilities_suffice(uint64_t kept, bool (*test)(const void *context), const void *context)
{
    _cleanup_(free_capabilities) cap_t full = cap_get_proc(), reduced = cap_dup(full);
    restrict_to(reduced, CAP_EFFECTIVE, kept);
    bool works = !cap_set_proc(reduced) && test(context);
    cap_set_proc(full);
    return works;
}
