/* The ids of alerts and summaries. A replay gives each record the id that the live run gave it. */
#pragma once

#include "engine/common/env.h"

#define RECORD_ID_SIZE 25

/*
 * subject is a hash of what the record is about. The id does not depend on how many records came
 * before, so adding a rule does not change the ids of other rules' alerts.
 */
void record_id(char out[RECORD_ID_SIZE], const struct engine_env *env, uint64_t time,
               uint64_t subject);
