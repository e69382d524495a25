/* Describes the values in a send for those who propose homes: --learn and `explain`. */
#pragma once

#include "engine/engine.h"
#include "engine/sandbox/context.h"

/* Changes nothing in the engine. */
void sent_values_list(const struct fact_context *context, const struct fact *fact,
                      value_handler *handler, void *handler_context);
