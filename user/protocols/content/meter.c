#include "protocols/content/meter.h"

#include "base/clock.h"
#include "base/memory.h"

#define MIB (UINT64_C(1) << 20)

/*
 * The bounds for one wrapper. Deflate cannot pass a ratio of 1032 to 1, and real data stays far
 * below.
 */
#define UNPACKED_MAX (4096 * MIB)
#define RATIO_MAX 500
#define RATIO_FREE (32 * MIB)

/* The bounds for one call. A caller that feeds more at once may wait longer. */
#define CALL_WORK (40 * MILLISECOND)
#define CALL_WORK_PER_BYTE 64

/*
 * The bounds for one sandbox. It may do BURST of work at once, and after that use 1/SHARE of the
 * time.
 */
#define SHARE 4
#define BURST (4 * SECOND)

/*
 * A reserve beyond BURST, for a reader that has done little work lately, and little for each byte
 * that it unpacked. A bomb never qualifies, so it cannot starve the ordinary requests beside it.
 */
#define RESERVE (500 * MILLISECOND)
#define SMALL_WORK (30 * MILLISECOND)
#define SMALL_SHARE 32
#define SMALL_WORK_PER_BYTE 800

/* Looking for compressed data is part of reading any byte, so each byte earns a little work. */
#define CREDIT_PER_BYTE 2
#define CREDIT_PER_FIRST_BYTE 1000
#define FIRST_BYTES 100
#define CREDIT_MAX MILLISECOND

void meter_begin(struct meter *meter, size_t len)
{
    size_t first = MIN(len, FIRST_BYTES - MIN(meter->fed, FIRST_BYTES));
    meter->credit =
        MIN(meter->credit, CREDIT_MAX) + first * CREDIT_PER_FIRST_BYTE + len * CREDIT_PER_BYTE;
    meter->fed += len;
    meter->call_left = CALL_WORK + len * CALL_WORK_PER_BYTE;
    meter->exhausted = false;
}

static bool draw_on_budget(struct meter *meter, uint64_t work)
{
    struct content_budget *budget = meter->budget;
    meter->work += work;
    meter->busy_until = MAX(meter->busy_until, budget->now) + work * SMALL_SHARE;
    bool is_small = meter->busy_until - budget->now <= SMALL_WORK * SMALL_SHARE &&
                    meter->work <= meter->all_packed * SMALL_WORK_PER_BYTE;
    uint64_t until = MAX(budget->spent_until, budget->now) + work * SHARE;
    if (until - budget->now > (is_small ? BURST + RESERVE : BURST) * SHARE)
        return false;
    budget->spent_until = until;
    return true;
}

bool meter_work(struct meter *meter, uint64_t work)
{
    uint64_t earned = MIN(work, meter->credit);
    meter->credit -= earned;
    if (meter->exhausted || work > meter->call_left ||
        (work > earned && !draw_on_budget(meter, work - earned))) {
        meter->exhausted = true;
        return false;
    }
    meter->call_left -= work;
    return true;
}

bool meter_unpacked(struct meter *meter, size_t len)
{
    meter->unpacked += len;
    if (meter->unpacked > MIN(UNPACKED_MAX, RATIO_FREE + meter->packed * RATIO_MAX))
        meter->exhausted = true;
    return meter_work(meter, len * WORK_PER_OUTPUT_BYTE);
}

void meter_packed(struct meter *meter, size_t len)
{
    meter->packed += len;
    meter->all_packed += len;
}

void meter_next_wrapper(struct meter *meter)
{
    meter->packed = meter->unpacked = 0;
}

/* Large windows cannot take all the memory, so that there is some left for ordinary ones. */
static size_t memory_max(size_t size)
{
    return size > 20 * MIB ? 160 * MIB : size > MIB / 4 ? 224 * MIB : 256 * MIB;
}

bool meter_reserve(struct meter *meter, size_t size)
{
    if (size > memory_max(size) || meter->budget->memory + size > memory_max(size))
        return false;
    meter->budget->memory += size;
    return true;
}

void meter_release(struct meter *meter, size_t size)
{
    meter->budget->memory -= size;
}
