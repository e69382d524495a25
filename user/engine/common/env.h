/* The inputs that every part of the engine reads. Only engine.c changes them. */
#pragma once

#include "rules/rules.h"

struct engine_env {
    const struct rules *rules;
    uint64_t now;      /* the time of the latest fact or deadline: the engine has no other clock */
    uint64_t watch_id; /* a hash of the id in FACT_START, which seeds the id of every record */
};
