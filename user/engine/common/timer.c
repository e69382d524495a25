#include "engine/common/timer.h"

#include "base/clock.h"

static bool precedes(const struct timer *a, const struct timer *b)
{
    return a->due != b->due ? a->due < b->due : a->order < b->order;
}

static struct timer *at(const struct timers *timers, size_t position)
{
    return timers->heap.items[position - 1];
}

static void place(struct timers *timers, struct timer *timer, size_t position)
{
    timers->heap.items[position - 1] = timer;
    timer->position = position;
}

/* Puts a timer where it belongs, starting from a vacant position. */
static void settle(struct timers *timers, struct timer *timer, size_t position)
{
    for (; position > 1 && precedes(timer, at(timers, position / 2)); position /= 2)
        place(timers, at(timers, position / 2), position);

    for (size_t child; (child = position * 2) <= timers->heap.count; position = child) {
        if (child < timers->heap.count && precedes(at(timers, child + 1), at(timers, child)))
            child++;
        if (!precedes(at(timers, child), timer))
            break;
        place(timers, at(timers, child), position);
    }
    place(timers, timer, position);
}

static void take_off(struct timers *timers, struct timer *timer)
{
    struct timer *last = at(timers, timers->heap.count);
    timers->heap.count--;
    if (last != timer)
        settle(timers, last, timer->position);
    timer->position = 0;
}

void timers_set(struct timers *timers, struct timer *timer, uint64_t due)
{
    if (timer->position)
        take_off(timers, timer);
    if (due == NEVER)
        return;

    timer->due = due;
    timer->order = timers->next_order++;
    array_push(&timers->heap);
    settle(timers, timer, timers->heap.count);
}

struct timer *timers_first(const struct timers *timers)
{
    return timers->heap.count ? at(timers, 1) : NULL;
}

void timers_free(struct timers *timers)
{
    array_free(&timers->heap);
}
