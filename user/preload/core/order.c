#include "preload/core/order.h"

#include "base/clock.h"
#include "preload/core/libc.h"
#include "preload/core/report.h"

#define RELAY_PATIENCE_MS 1000

bool is_output(const struct descriptor *descriptor)
{
    for (size_t i = 0; i < ARRAY_SIZE(control->outputs); i++) {
        if (descriptor->id.inode &&
            !memcmp(&descriptor->id, &control->outputs[i], sizeof(descriptor->id)))
            return true;
    }
    return descriptor->kind == CHANNEL_OUTPUT;
}

s32 *relay_claim(s32 pid)
{
    for (s32 *slot = control->relayed; slot < control->relayed + RELAY_SLOTS; slot++) {
        if (__sync_bool_compare_and_swap(slot, 0, pid)) {
            __atomic_fetch_add(&control->relays, 1, __ATOMIC_RELEASE);
            return slot;
        }
    }
    return NULL;
}

void relay_release(s32 *slot, s32 pid)
{
    if (slot && __sync_bool_compare_and_swap(slot, pid, 0))
        __atomic_fetch_sub(&control->relays, 1, __ATOMIC_RELEASE);
}

void await_relays(void)
{
    if (!__atomic_load_n(&control->relays, __ATOMIC_ACQUIRE))
        return;
    const struct timespec pause = {.tv_nsec = 100 * MICROSECOND};
    u64 deadline = clock_read(CLOCK_MONOTONIC) + RELAY_PATIENCE_MS * MILLISECOND;
    for (s32 *slot = control->relayed; slot < control->relayed + RELAY_SLOTS; slot++) {
        s32 pid = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
        if (pid <= 0 || !sys(kill, pid, 0) || errno != ESRCH)
            continue;
        while (__atomic_load_n(slot, __ATOMIC_ACQUIRE) == pid &&
               clock_read(CLOCK_MONOTONIC) < deadline)
            sys(nanosleep, &pause, NULL);
        relay_release(slot, pid);
    }
}
