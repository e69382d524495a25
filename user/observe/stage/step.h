/*
 * The steps of a CI job. A step's environment comes from the runner, and so is configuration.
 * But GitHub's runner also puts in it what earlier steps wrote to $GITHUB_ENV and its like, and
 * that comes from watched code.
 */
#pragma once

#include "observe/stage/state.h"

struct steps;

/* The actor is a step's first program. Its variables are NUL-separated. */
void step_begin(const struct actor *actor, const char *environment, size_t len,
                const char *directory);
/* Call for every process that exits. */
void step_end(const struct actor *actor);
void steps_free(struct steps **steps);
