/* Finds the library and the launcher, under any prefix and in the build tree. */
#pragma once

#include <stdbool.h>

/* The caller frees both paths. */
int parts_find(char **library, char **launcher);
/* Copies the library or the launcher into a directory, and replaces *path by the copy's path. */
int part_copy(char **path, const char *directory);

/* LD_PRELOAD has no way to quote its separators. */
bool fits_in_ld_preload(const char *path);
/* Whether every user can reach and read a file. */
bool is_open_to_all(const char *path);
