/* The mounts of this process's namespace, as /proc/self/mountinfo lists them. Nothing here logs. */
#pragma once

#include <sys/types.h>

#include "base/array.h"

struct mount_entry {
    uint64_t id; /* as statx() gives it */
    dev_t device;
    char *root;  /* the part of the filesystem that is mounted */
    char *point; /* where it is mounted */
    char *type;
};

typedef ARRAY(struct mount_entry) mount_table;

int mount_table_read(mount_table *table);
void mount_table_free(mount_table *table);
