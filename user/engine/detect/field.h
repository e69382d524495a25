/* The values that an observation has for each field that rules can test. */
#pragma once

#include "engine/detect/observation.h"

/* Gets each value of a field in turn, until visit() returns true. */
struct field_visitor {
    bool (*visit)(const char *value, void *context);
    void *context;
};

/* Returns whether the visitor ended the visit. */
bool field_visit(const struct field_visitor *visitor, const struct rules *rules,
                 const struct observation *seen, enum field field);
