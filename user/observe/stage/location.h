/* Whether a program is installed software or a project's own. Rules trust only the first by name.
 */
#pragma once

#include "observe/stage/process.h"

/* A sandbox's first program gives it its project and its PATH. */
void location_set_up(const struct actor *actor, const struct program_start *start);
/* Fills in installed and in_project. script may be NULL. */
void location_describe(const struct actor *actor, const char *executable, const char *script,
                       struct exec_fact *exec);
