/* See blind_spot.h. */
#include "observe/blind_spot.h"

#include "observe/mark.h"

__noinline int report_blind_spot(struct hook_scratch *s, struct tracked_process *p,
                                 enum blind_spot spot)
{
    if (!s || !p || !is_first_report(p, mix(EVENT_BLIND, spot)))
        return 0;
    event_begin(s, EVENT_BLIND);
    s->event.blind_spot = spot;
    return emit(s, p, PRIORITY_NORMAL);
}
