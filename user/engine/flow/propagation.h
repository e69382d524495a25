/* How marks move: from a process into a channel, out of a channel, and across an exec. */
#pragma once

#include "engine/flow/channel.h"

void propagate_put(struct sandbox_channels *channels, const struct fact_context *context,
                   const struct channel_fact *put);
void propagate_take(const struct channel_index *channels, const struct fact_context *context,
                    const struct channel_fact *take);
/* Call it before process_exec(), while the process still has its old image. */
void propagate_exec(const struct fact_context *context, const struct exec_fact *exec);
