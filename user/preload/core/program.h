/*
 * A quick look at a program that is about to start, to decide whether it needs the launcher. The
 * verdict relies on the collector's closer look, not on this one.
 */
#pragma once

#include "preload/protocol.h"

/*
 * Follows "#!" lines. A file that exec will refuse is PROGRAM_PLAIN, so that exec gets to say why.
 * executable, unless it is NULL, receives the resolved path of the file that decided it.
 */
enum program_kind program_inspect(const char *path, char executable[PATH_MAX]);

/* Finds a program as execvp() does. Returns name itself, out, or NULL. */
const char *program_find(const char *name, const char *search_path, char out[PATH_MAX]);

const char *program_kind_name(enum program_kind kind);
