/*
 * Reports the tripwires that watched code has set off. preload/library/raw_calls.c installs them.
 */
#include "sensor/preload/collector.h"

void receive_armed(struct preload_delivery *delivery)
{
    struct tripwire *tripwire = &delivery->collector->tripwires[delivery->message.head.value];
    free(tripwire->path);
    tripwire->path = xstrdup(delivery->message.text[0]);
    tripwire->process = *delivery->process;
}

void tripwires_check(struct collector *collector)
{
    u8 tripped[TRIPWIRE_SLOTS];
    control_read(&collector->runtime, offsetof(struct control_block, tripped), tripped,
                 sizeof(tripped));
    for (size_t i = 0; i < TRIPWIRE_SLOTS; i++) {
        struct tripwire *tripwire = &collector->tripwires[i];
        if (!tripped[i] || !tripwire->path || tripwire->reported)
            continue;
        tripwire->reported = true;
        struct preload_process *living =
            table_peek(collector->processes, KEY(tripwire->process.pid));
        emit_blind_spot(collector, living ?: &tripwire->process, BLIND_RAW_CALLS, tripwire->path);
    }
}

void tripwires_free(struct collector *collector)
{
    for (size_t i = 0; i < TRIPWIRE_SLOTS; i++)
        free(collector->tripwires[i].path);
}
