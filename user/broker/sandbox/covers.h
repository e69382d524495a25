/*
 * Mounts each of the view's files over the real one. The view's files are kept in a tmpfs, the
 * store, so nothing that is written to them reaches a real file.
 */
#pragma once

#include "base/slice.h"
#include "system/mount_table.h"

#define STORE_NAME_SIZE 24

struct file_cover {
    char *path;
    struct buffer text;
    bool is_decoy;                /* the real file holds a credential */
    char stored[STORE_NAME_SIZE]; /* its name in the store */
    struct strings names;         /* path, and every other way to the real file */
    bool was_bared;               /* the user has been told that the cover came off */
};

struct file_covers {
    ARRAY(struct file_cover) files;
    int store;
    dev_t store_device;
    bool are_mounted;
    struct strings steps; /* each entry on the way to any of the files, as names_walk() lists it */
};

void covers_add(struct file_covers *covers, const char *path, struct slice text, bool is_decoy);
/* Call it while the mounts are as they were outside. Errors, here and below, are logged. */
int covers_find_names(struct file_covers *covers, const mount_table *mounts);
/* Call it last, once /run is the sandbox's own. It also makes BROKER_FOLDER. */
int covers_mount(struct file_covers *covers);
/* Covers each real file that a change from outside has bared. */
int covers_restore(struct file_covers *covers);
