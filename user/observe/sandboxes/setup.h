/* Takes a sandbox's set-up from its first program: its home, proxies, settings and resolvers. */
#pragma once

#include "observe/common/program_start.h"
#include "observe/sandboxes/actor.h"

void sandbox_setup_init(struct sandbox_setup *setup);
void sandbox_setup_free(struct sandbox_setup *setup);

/*
 * A launcher, such as runc, enters a sandbox with the host's root and an environment of its own. A
 * program whose exec was missed may be one too.
 */
bool program_is_launcher(const struct observer_shared *shared, const struct program_start *start);
/* Call for each program that starts. Only the first that is no launcher has a lasting effect. */
void sandbox_set_up(const struct actor *actor, const struct program_start *start);
/* Takes the set-up from a command that has yet to be started. */
void sandbox_set_up_ahead(const struct actor *actor, const struct program_start *start);
/* Adds what a container brings to a pod or job that is set up already. start is its first program.
 */
void sandbox_set_up_container(const struct actor *actor, const struct program_start *start);
/* Takes the settings and proxies from the variables that a CI runner has given to a step. */
void sandbox_set_up_step(const struct actor *actor, const char *environment, size_t len);

bool sandbox_has_proxy_on(const struct observed_sandbox *sandbox, uint16_t port);
/* Whether the file at one of the actor's paths is unchanged since its sandbox was set up. */
bool sandbox_file_predates(const struct actor *actor, const char *path);
