/*
 * Regular expressions and minified code read as no language either. These tests tell printable
 * ciphertext from them.
 */
#pragma once

#include "protocols/content/classify/model.h"

/* The weight of the evidence that characters were drawn at random, as those of base85 are. */
int weigh_as_uniform(struct bytes text);
/* Whether XOR with one byte turns it into ordinary text, or into one long word. */
bool is_xored_text(struct bytes text);
