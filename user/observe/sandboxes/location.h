/*
 * Tells installed software from a project's own programs. Rules trust a program by its name only if
 * it is installed.
 */
#pragma once

#include "observe/common/program_start.h"
#include "observe/sandboxes/actor.h"

/* A sandbox's first program gives it its project and its PATH. */
void location_set_up(const struct actor *actor, const struct program_start *start);
/* Fills in installed and in_project. script may be NULL. */
void location_describe(const struct actor *actor, const char *executable, const char *script,
                       struct exec_fact *exec);
