/* Builds the summary of a sandbox that has ended, and the final one of the watch. */
#pragma once

#include "engine/state.h"

void emit_sandbox_summary(struct engine *engine, const struct sandbox *sandbox);
void emit_final_summary(struct engine *engine, int32_t status);
