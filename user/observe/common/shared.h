/* The little that all parts of the observer have in common. Only observer.c changes it. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "observe/common/egress.h"
#include "observe/common/fact_sink.h"
#include "observe/common/listener.h"
#include "rules/rules.h"
#include "secrets/redact.h"
#include "secrets/vault.h"
#include "sensor/sensor.h"

/* In nanoseconds. None of these ever goes back. */
struct observer_clock {
    uint64_t began;    /* since the epoch: when the watch began */
    uint64_t now;      /* since the epoch: the time that facts are given */
    uint64_t boottime; /* CLOCK_BOOTTIME of the current event or tick, for deadlines */
};

struct observer_shared {
    const struct rules *rules;
    struct vault *vault;
    struct sensor *sensor;
    const struct egress_control *egress;       /* NULL unless the watch enforces */
    const struct discovery_listener *listener; /* NULL unless the command is brokered */
    struct fact_sink *sink;
    struct observer_clock clock;
    bool has_one_sandbox; /* it watches one command or CI job, and not a host's cgroups */
    bool is_brokered;     /* that sandbox holds decoys, and its only way out is the broker */
    bool is_watching;     /* an event has come, so what is learned may come from watched code */
};
