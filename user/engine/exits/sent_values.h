/* Describes the values in a send for those who propose homes: --learn and `explain`. */
#pragma once

#include "engine/exits/departure.h"

struct alert_credential sent_value_describe(const struct leak *value, const struct rules *rules,
                                            const struct destination *to);
/* Changes nothing in the engine. */
void sent_values_list(const struct scene *scene, const struct fact *fact, value_handler *handler,
                      void *context);
