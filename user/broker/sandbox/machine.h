/*
 * Keeps the machine itself out of the sandbox's reach. Many of the kernel's files ask only for uid
 * 0 or a group, and for no capability: a disk in /dev, or the program that a core dump starts.
 */
#pragma once

#include "system/mount_table.h"

/* Errors, here and below, are logged. mounts is the table as it was outside. */
int machine_hide_kernel(const mount_table *mounts, bool for_root);
/* Gives the sandbox a /dev of harmless devices, with no terminal of the outside but these. */
int machine_replace_devices(const struct strings *terminals);
