/*
 * Matches the patterns that rule files use for paths and text. A match takes at most the pattern's
 * length times the text's.
 */
#pragma once

#include <stdbool.h>

/* '*' is any run of characters and '?' any one. Letter case is ignored. */
bool glob_text(const char *pattern, const char *text);

/*
 * '*' and '?' stay within a component, and a component "**" is any number of components. A
 * pattern that does not start with '/' may match the end of the path: ".aws/credentials", "curl".
 */
bool glob_path(const char *pattern, const char *path);
