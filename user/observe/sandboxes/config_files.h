/*
 * Tools' configuration files, such as ~/.cargo/config.toml, as they were before watched code ran.
 */
#pragma once

#include "observe/common/program_start.h"
#include "observe/sandboxes/actor.h"

/* Adds the settings of the files under a sandbox's $HOME, as its first program sees them. */
void sandbox_read_config_files(const struct actor *actor, const struct program_start *start);
