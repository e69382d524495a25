/*
 * Matches patterns that start with "~/" or "./", which stand for a sandbox's own folders. They let
 * one rule file serve under any $HOME and in any checkout.
 */
#pragma once

#include <stdbool.h>

/* Either is NULL where it is not known, and then nothing is within it. */
struct folders {
    char *home;
    char *start; /* the working directory of the sandbox's first program */
};

/* Like glob_path(). */
bool path_fits(const char *pattern, const char *path, const struct folders *folders);
/* Like glob_text(), but "file:~/" and "file:./" start a pattern for a path. */
bool origin_fits(const char *pattern, const char *origin, const struct folders *folders);

/* Each returns a copy, to free, in which "~" or "." stands for the nearest folder. */
char *portable_path(const char *path, const struct folders *folders);
char *portable_origin(const char *origin, const struct folders *folders);
