/*
 * What ssh and its like are given to send. A plain value in it marks them, as it would any reader.
 * One that is compressed, as in a git pack, shows only here, and leaves with their next write.
 */
#pragma once

#include "observe/stage/connection.h"

struct given;

/* The process has executed a program. Sets process->given if that encrypts by design. */
void given_start(const struct actor *actor, struct process *process, const struct event *exec);
void given_add(const struct actor *actor, struct given *given, const struct event *input);
/* Moves what was found since the last call to the draft of a write. */
void given_send(struct draft *draft, struct given *given);
void given_end(const struct actor *actor, struct process *process);
void given_free(struct given **given);
