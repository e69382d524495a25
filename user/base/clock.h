/* Time, in nanoseconds unless a name says otherwise. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define NEVER UINT64_MAX

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + now.tv_nsec;
}

/* The CLOCK_MONOTONIC time at which a timeout, which may be NEVER, runs out. */
static inline uint64_t clock_deadline(uint64_t timeout)
{
    return timeout == NEVER ? NEVER : clock_read(CLOCK_MONOTONIC) + timeout;
}

/* For times that are stored. A number in JSON, or in Lua, cannot hold one in nanoseconds. */
static inline uint64_t clock_epoch_ms(void)
{
    return clock_read(CLOCK_REALTIME) / MILLISECOND;
}

#define CLOCK_TEXT_MAX 32

/* As RFC 3339 spells it, in UTC and to the microsecond. Returns out. */
const char *clock_format(uint64_t since_epoch, char out[CLOCK_TEXT_MAX]);
