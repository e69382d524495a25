/* The records that close a sandbox, and the watch. */
#pragma once

#include "engine/state.h"

void emit_sandbox_summary(struct engine *engine, const struct sandbox *sandbox);
void emit_final_summary(struct engine *engine, int32_t status);
