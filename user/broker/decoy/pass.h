/* --pass: the variables, keys, files and folders whose secrets enter the sandbox as they are. */
#pragma once

#include "broker/decoy/holdings.h"

/*
 * Marks the texts that --pass names, and each secret in them. Appends the paths that it names,
 * with and without their symbolic links. Logs an error if an entry names nothing.
 */
int pass_apply(struct holdings *holdings, struct strings *paths);
