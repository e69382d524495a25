#include "engine/alert.h"

const char *evidence_name(enum evidence evidence)
{
    static const char *const names[] = {"value", "flow", "behavior"};
    return names[evidence];
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"clean", "inconclusive", "alerts"};
    return names[verdict];
}
