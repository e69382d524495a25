/*
 * Finds the script that an interpreter runs. Rules name npm and pip by their scripts, since the
 * executables are only node and python.
 */
#pragma once

#include "observe/common/program_start.h"
#include "observe/sandboxes/actor.h"

/*
 * The script's path, or "-m MODULE", to free; or NULL. Sets *fresh if the script changed after the
 * watch began.
 */
char *find_script(const struct actor *actor, const struct program_start *start, bool *fresh);
