/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include "base/array.h"

/* Returns NULL if there are no choices. distance receives about how many letters differ. */
const char *spelling_nearest(const char *word, const struct strings *choices, size_t *distance);
