/*
 * Gives the sandbox a /run of its own. That is where Docker, systemd, D-Bus, keyrings and resolvers
 * listen, also those that start later, and where services keep their credentials.
 */
#pragma once

#include "base/array.h"

/*
 * The new folder has the old one's top-level symbolic links, and whatever the needed paths lead to
 * or through. runtime is made anew if it is in /run, and may be NULL. Errors are logged.
 */
int run_folder_replace(const struct strings *needed, const char *runtime);
