/*
 * Learns the credential files near a command before it starts, so that their secrets are known
 * however the command comes by them.
 */
#pragma once

#include "observe/common/program_start.h"
#include "observe/files/files.h"

/*
 * Looks under the sandbox's $HOME, in the command's directory, and where its variables point. Reads
 * no file that the command's user, with that group, could not. Under the broker it looks further.
 */
void files_preread(struct files *files, const struct actor *actor,
                   const struct program_start *start, gid_t gid);
