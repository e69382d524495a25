/* Finds the files whose code a command would run, without running it. */
#pragma once

#include "pipeline/common/caller.h"

/*
 * Adds the executables that a command runs. For a script, those are its interpreter and, if the
 * script is an npm launcher, the native program that it starts.
 */
int command_find_programs(const struct caller *caller, const char *command,
                          struct strings *programs);

/*
 * Adds an executable itself, the libraries that it links, and the TLS module or helper of an
 * interpreter or of git. Libraries that are needed and not found go to missing.
 */
void program_find_files(const struct caller *caller, const char *program, struct strings *files,
                        struct strings *missing);
