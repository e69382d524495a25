#include "engine/common/record_id.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/common/hash.h"

void record_id(char out[RECORD_ID_SIZE], const struct engine_env *env, uint64_t time,
               uint64_t subject)
{
    uint64_t first = hash_number(hash_number(env->watch_id, time), subject);
    uint64_t second = hash_number(hash_number(subject, time), env->watch_id);
    snprintf(out, RECORD_ID_SIZE, "%016" PRIx64 "%08" PRIx32, first, (uint32_t)second);
}
