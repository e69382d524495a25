/*
 * Turns the paths and names that a run used into patterns for grants. A pattern holds no secret,
 * and also fits the next run of the same job, in which ids differ.
 */
#pragma once

#include "base/array.h"
#include "secrets/redact.h"

/* More entries than this in one folder become one pattern for all that is below it. */
#define FOLDER_ENTRIES_MAX 32

/* Adds the patterns in sorted order. */
void path_patterns(const struct strings *paths, const struct redactor *redactor,
                   struct strings *patterns);
/* For a model or a repository. The result is to free. */
char *name_pattern(const char *name, const struct redactor *redactor);
