/*
 * Saves what the command writes to decoy files. It cannot go into the real files, which would lose
 * their secrets, and the store ends with the sandbox. So each changed file is copied to a folder
 * that lasts, which is made only if there is one.
 */
#pragma once

#include "broker/sandbox/covers.h"

struct decoy_edits {
    const struct strings *choices; /* of folder */
    const char *folder;            /* the one that was made, or NULL */
    struct strings saved;          /* the paths of the files that have a copy there */
};

/* Call it whenever the file has been written to. */
void edits_save(struct decoy_edits *edits, const struct file_covers *covers,
                const struct file_cover *file);
/* Saves every changed file once more, and tells the user where they are. */
void edits_finish(struct decoy_edits *edits, const struct file_covers *covers);
