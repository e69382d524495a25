/* The rule files that might quiet an alert, from the narrowest. A replay tells which one does. */
#pragma once

#include "base/array.h"
#include "engine/alert.h"

/* Each string is the JSON text of one candidate rule file. */
struct remedies {
    struct strings homes;
    struct strings exceptions;
};

void remedies_for(const struct alert *alert, struct remedies *remedies);
