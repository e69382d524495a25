/*
 * Lets the command save a decoy file as careful programs do: by renaming a draft over it.
 *
 * The kernel refuses that, since the decoy is a mount. So the sandbox's filter shows each rename to
 * init first. For a draft, init copies the text into the decoy and removes the draft. Any other
 * rename goes on to the kernel, which keeps refusing what would touch a real file.
 */
#pragma once

#include <time.h>

#include "broker/sandbox/covers.h"

struct rename_listener {
    int fd;       /* the filter's, or -1 */
    time_t since; /* an older file is no draft */
};

/* Call it when the listener can be read. */
void renames_answer(const struct rename_listener *listener, const struct file_covers *covers);
