/*
 * The steps of a CI job. A step's environment comes from the runner, so it counts as configuration
 * and may give homes. But GitHub's runner also puts in it what earlier steps wrote to $GITHUB_ENV
 * and similar files. Those values come from watched code, and this module leaves them out.
 */
#pragma once

#include "observe/tasks/environment.h"

struct ci_steps;

struct ci_steps *ci_steps_new(struct environments *environments);
void ci_steps_free(struct ci_steps **steps);

/* The actor is a step's first program. Its variables are NUL-separated. */
void ci_steps_begin(struct ci_steps *steps, const struct actor *actor, const char *environment,
                    size_t len, const char *directory);
/* Call for every process that exits. */
void ci_steps_on_exit(struct ci_steps *steps, const struct actor *actor);
